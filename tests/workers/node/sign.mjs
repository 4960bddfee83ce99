// Signs deliveries with the senders' own packages: sign.mjs PACKAGE_JSON, with a JSON list on stdin.
import { createRequire } from "node:module";
import process from "node:process";
import { json } from "node:stream/consumers";

const require = createRequire(process.argv[2]);
const github = await import(
  require.resolve("./node_modules/@octokit/webhooks-methods/dist-node/index.js")
);
const { webhooks: stripe } = require("stripe");
const { Webhook } = require("standardwebhooks");

const signers = {
  github: async ({ secret, body, id }) => ({
    "X-Hub-Signature-256": await github.sign(secret, body),
    "X-GitHub-Delivery": id,
  }),
  stripe: ({ secret, body, time }) => ({
    "Stripe-Signature": stripe.generateTestHeaderString({ payload: body, secret, timestamp: time }),
  }),
  standard: ({ secret, body, id, time }) => ({
    "webhook-id": id,
    "webhook-timestamp": String(time),
    "webhook-signature": new Webhook(secret).sign(id, new Date(time * 1000), body),
  }),
};

const deliveries = await json(process.stdin);
const signed = await Promise.all(deliveries.map((one) => signers[one.scheme](one)));
process.stdout.write(JSON.stringify(signed));
