#include "cli/script/shell.h"

#include "common/executable.h"
#include "common/job.h"
#include "common/memory.h"
#include "common/text.h"
#include "common/words.h"

#include <stdlib.h>

/* In bash this takes the place of `set -e`, to make one exception: a stage that died of SIGPIPE
 * (141) has not failed if the stages after it succeeded, as in `yes | head`. A function or the
 * shell itself still ends with 141 if that pipeline was its last command, so that is spared too. */
static const char bash_rules[] =
    "rouse_judge() { "
    "local stage failed=$1; shift; "
    "if [ $failed = 141 ] && [ $# -gt 1 ] && [ ${!#} = 0 ]; then "
    "failed=; for stage; do case $stage in 0 | 141) ;; *) failed=$stage ;; esac; done; "
    "elif [ \"$failed $# $BASH_COMMAND\" = \"141 1 ${rouse_spared-}\" ]; then failed=; "
    "fi; "
    "[ -z \"$failed\" ] || { rouse_spared=; exit $failed; }; "
    "rouse_spared=$BASH_COMMAND; "
    "[[ $(trap -p EXIT) != @(|*rouse_end*) ]] || trap 'rouse_end $?' EXIT; "
    "}; "
    /* At the end of a subshell, BASH_COMMAND is the command that made it, or its own `exit`. */
    "rouse_end() { "
    "[[ $1 == 141 && $rouse_spared && $BASH_COMMAND != exit* ]] || return 0; "
    "[[ $BASHPID == $$ && $BASH_COMMAND != \"$rouse_spared\" ]] || exit 0; "
    "}; "
    "set +e -Eo pipefail; trap 'rouse_judge $? \"${PIPESTATUS[@]}\"' ERR";

static const char other_rules[] =
    "(set -o pipefail) 2>/dev/null || { echo 'rouse: --sh needs a shell that has pipefail: install "
    "bash, or name such a shell in the service key \"shell\"' >&2; exit 126; }; set -eo pipefail";

static struct words shell_words(const char *otherwise)
{
    struct words words = {0};
    words_split(&words, getenv("ROUSE_SHELL") ?: "");
    if (words.count == 0)
        words_split(&words, otherwise);
    return words;
}

char **shell_command(const char *text)
{
    struct words words = shell_words(JOB_SHELL);
    words_add(&words, text);
    return words.items;
}

char **shell_pipeline(const char *definitions, const char *text, char *const *arguments)
{
    char *bash = executable_find("bash", getenv("PATH"), NULL);
    struct words words = shell_words(bash ? "bash -uc" : "/bin/sh -uc");
    char *rules = text_shell_word(bash_rules);
    /* All on the text's first line, so that the shell's messages give the right line numbers. */
    char *code = memory_format("if [ -n \"${BASH_VERSION-}\" ]; then eval %s; else %s; fi; %s%s",
                               rules, other_rules, definitions, text);
    words_add(&words, code);
    words_add(&words, "sh");
    words_add_all(&words, arguments);
    free(code);
    free(rules);
    free(bash);
    return words.items;
}
