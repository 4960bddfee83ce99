// For the project's plain JavaScript. tools/lint runs it from the top folder.
import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import globals from "globals";
import typescript from "typescript-eslint";

const dashboard = ["host/dashboard/*.js"];

export default defineConfig(
  js.configs.recommended,
  { ignores: dashboard, languageOptions: { globals: globals.node } },
  {
    files: dashboard,
    extends: [typescript.configs.strictTypeChecked],
    languageOptions: { globals: globals.browser, parserOptions: { projectService: true } },
    rules: {
      "@typescript-eslint/restrict-template-expressions": ["error", { allowNumber: true }],
    },
  },
);
