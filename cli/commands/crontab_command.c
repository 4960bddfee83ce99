#include "cli/commands/crontab_command.h"

#include "common/memory.h"
#include "common/words.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define LONGEST_NAME 32

/* Each of these is a list of words, with a space on both sides of each. */
#define PREPARATIONS " cd test [ [[ . source sleep export command if umask "
#define WRAPPERS                                                                                   \
    " { ! then exec env nice ionice nohup chronic timeout sudo sh bash python python3 perl php "   \
    "ruby node "
#define DETACHERS " screen tmux setsid daemon daemonize start-stop-daemon disown "
#define BOURNE_SHELLS " sh dash ash bash ksh zsh "

static bool is_among(const char *word, const char *list)
{
    char *spaced = memory_format(" %s ", basename(word));
    bool found = strstr(list, spaced) != NULL;
    free(spaced);
    return found;
}

/* The word that names the program of one simple command, or NULL. */
static const char *program_of(const struct words *words)
{
    for (size_t i = 0; i < words->count; i++) {
        const char *word = words->items[i];
        if (is_among(word, PREPARATIONS) || *word == '>' || *word == '<')
            return NULL;
        if (!is_among(word, WRAPPERS) && !strchr(word, '=') && *word != '-' &&
            !isdigit((unsigned char)*word))
            return word;
    }
    return NULL;
}

/* The programs of the simple commands, in order. Quotes are not looked at, so this is a guess. */
static struct words programs_of(const char *command)
{
    struct words programs = {0};
    char *copy = memory_string(command), *rest = copy;
    for (const char *part; (part = strsep(&rest, ";&|()"));) {
        struct words words = {0};
        words_split(&words, part);
        const char *program = program_of(&words);
        if (program)
            words_add(&programs, program);
        words_free(words.items);
    }
    free(copy);
    return programs;
}

char *crontab_command_name(const char *command)
{
    struct words programs = programs_of(command);
    char name[LONGEST_NAME + 1] = "";
    size_t length = 0;
    const char *at = programs.count ? basename(programs.items[0]) : "";
    for (; *at && length < LONGEST_NAME && !(*at == '.' && length > 0); at++)
        if (isalnum((unsigned char)*at) || *at == '_' || *at == '-')
            name[length++] = *at;
    words_free(programs.items);
    return memory_string(length ? name : "job");
}

static enum crontab_background find_ampersand(const char *command, const char *shell)
{
    /* In other shells, `a &>log` runs `a` in the background. */
    bool redirects_both = is_among(shell, " bash zsh ");
    enum crontab_background found = CRONTAB_FOREGROUND;
    char quote = '\0';
    int depth = 0;
    for (const char *at = command; *at; at++) {
        const char *before = at > command ? at - 1 : " ";
        if (*at == '\\' && quote != '\'' && at[1])
            at++;
        else if (quote)
            quote = (char)(*at == quote ? '\0' : quote);
        else if (*at == '"' || *at == '\'')
            quote = *at;
        else if (*at == '#' && isblank((unsigned char)*before))
            break;
        else if (*at == '(' || *at == ')')
            depth += *at == '(' ? 1 : -1;
        else if (*at == '&' && !strchr("&<>|", *before) && at[1] != '&' &&
                 !(at[1] == '>' && redirects_both) && found != CRONTAB_DETACHED)
            found = depth > 0 ? CRONTAB_DETACHED : CRONTAB_CHILD;
    }
    return found;
}

enum crontab_background crontab_command_background(const char *command, const char *shell)
{
    struct words programs = programs_of(command);
    bool detaches = false;
    for (size_t i = 0; i < programs.count; i++)
        detaches |= is_among(programs.items[i], DETACHERS);
    words_free(programs.items);
    enum crontab_background found = find_ampersand(command, shell);
    if (detaches || (found == CRONTAB_CHILD && !is_among(shell, BOURNE_SHELLS)))
        return CRONTAB_DETACHED;
    return found;
}

bool crontab_command_lacks_format(const char *command)
{
    const char *plus = strrchr(command, '+');
    return plus && strstr(command, "date ") && !plus[1 + strspn(plus + 1, "\"'")];
}
