#include "config/environment_file.h"

#include "common/memory.h"
#include "config/secret_file.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define BLANKS " \t"
#define EXPORT "export"

struct parser {
    const char *at;
    unsigned line; /* where the current assignment began */
    unsigned lines_passed;
    char *entry, *out; /* the assignment that is being made, and its end so far */
    struct environment_file *file;
    struct error *error;
};

static bool refuse(const struct parser *parser, const char *problem)
{
    return error_set(parser->error, ERROR_INVALID, "line %u: %s", parser->line, problem);
}

static void doubt(const struct parser *parser, const char *what)
{
    if (parser->file->doubt)
        return;
    parser->file->doubt = what;
    parser->file->doubtful_line = parser->line;
}

static char take(struct parser *parser)
{
    parser->lines_passed += *parser->at == '\n';
    return *parser->at++;
}

static void skip_blanks(struct parser *parser)
{
    parser->at += strspn(parser->at, BLANKS);
}

static bool begins_name(char letter)
{
    return isalpha((unsigned char)letter) || letter == '_';
}

static void copy_letter(struct parser *parser)
{
    const char *at = parser->at;
    if (*at == '$' && (at[1] == '{' || at[1] == '(' || begins_name(at[1])))
        doubt(parser, "a $ is not expanded; put the value in single quotes if that is meant");
    *parser->out++ = take(parser);
}

static void read_escape(struct parser *parser)
{
    take(parser);
    char next = *parser->at;
    if (!next || !strchr("\"\\$`nr\n", next)) {
        *parser->out++ = '\\';
        return;
    }
    take(parser);
    if (next != '\n')
        *parser->out++ = (char)(next == 'n' ? '\n' : next == 'r' ? '\r' : next);
}

static bool read_quoted(struct parser *parser)
{
    char quote = take(parser);
    while (*parser->at && *parser->at != quote) {
        if (quote == '\'')
            *parser->out++ = take(parser);
        else if (*parser->at == '\\')
            read_escape(parser);
        else
            copy_letter(parser);
    }
    if (!*parser->at)
        return refuse(parser, "a quote is not closed");
    take(parser);
    skip_blanks(parser);
    return strchr("#\n", *parser->at) ||
           refuse(parser, "text follows the closing quote; put the whole value in one pair of "
                          "quotes");
}

static void read_bare(struct parser *parser)
{
    char *end = parser->out;
    while (*parser->at && *parser->at != '\n') {
        const char *at = parser->at;
        if (*at == '#' && isblank((unsigned char)at[-1]))
            break;
        if (*at == '\\' && at[1] == '\n') {
            take(parser);
            take(parser);
            continue;
        }
        if (*at == '\\')
            doubt(parser, "a backslash outside quotes is kept; put the value in single quotes if "
                          "that is meant");
        copy_letter(parser);
        if (!isblank((unsigned char)*at))
            end = parser->out;
    }
    parser->out = end;
}

static bool read_name(struct parser *parser)
{
    size_t word = strlen(EXPORT);
    if (strncmp(parser->at, EXPORT, word) == 0 && isblank((unsigned char)parser->at[word]) &&
        begins_name(parser->at[word + strspn(parser->at + word, BLANKS)]))
        parser->at += word;
    skip_blanks(parser);
    while (begins_name(*parser->at) || isdigit((unsigned char)*parser->at))
        *parser->out++ = take(parser);
    skip_blanks(parser);
    if (parser->out == parser->entry || !begins_name(*parser->entry) || *parser->at != '=')
        return refuse(parser, "must be NAME=value, where the name has only letters, digits and _, "
                              "and begins with no digit");
    *parser->out++ = take(parser);
    return true;
}

static bool read_assignment(struct parser *parser)
{
    parser->out = parser->entry;
    if (!read_name(parser))
        return false;
    skip_blanks(parser);
    if (*parser->at != '"' && *parser->at != '\'')
        read_bare(parser);
    else if (!read_quoted(parser))
        return false;
    *parser->out = '\0';
    if (parser->file->variables.count == ENVIRONMENT_FILE_VARIABLES)
        return error_set(parser->error, ERROR_LIMIT, "line %u: the limit is %d variables",
                         parser->line, ENVIRONMENT_FILE_VARIABLES);
    words_add(&parser->file->variables, parser->entry);
    return true;
}

/* Returns a new string in which every line ends with LF alone. */
static char *with_plain_newlines(const char *text)
{
    char *plain = memory_string(text), *out = plain;
    for (const char *at = text; *at; at++)
        if (*at != '\r' || at[1] != '\n')
            *out++ = (char)(*at == '\r' ? '\n' : *at);
    *out = '\0';
    return plain;
}

bool environment_file_parse(const struct blob *text, struct environment_file *file,
                            struct error *error)
{
    *file = (struct environment_file){0};
    if (strlen(blob_data(text)) != blob_size(text))
        return error_set(error, ERROR_INVALID,
                         "line 1: the file has NUL bytes, as UTF-16 does; save it as UTF-8");
    char *plain = with_plain_newlines(blob_data(text));
    struct parser parser = {
        .at = plain, .entry = memory_zeroed(blob_size(text) + 1), .file = file, .error = error};
    bool good = true;
    while (good && *parser.at) {
        parser.line = parser.lines_passed + 1;
        /* Files that were joined have a mark where each began. */
        if (strncmp(parser.at, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
            parser.at += strlen(BYTE_ORDER_MARK);
        skip_blanks(&parser);
        good = strchr("#;\n", *parser.at) || read_assignment(&parser);
        parser.at += strcspn(parser.at, "\n");
        if (*parser.at)
            take(&parser);
    }
    free(parser.entry);
    free(plain);
    return good;
}

bool environment_file_read(const char *path, struct environment_file *file, struct error *error)
{
    *file = (struct environment_file){0};
    struct blob *text = secret_file_read(path, ENVIRONMENT_FILE_BYTES, error);
    bool good = text && (environment_file_parse(text, file, error) ||
                         error_set(error, error->code, "%s, %s", path, error->message));
    blob_unref(text);
    return good;
}
