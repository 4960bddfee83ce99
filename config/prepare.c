#include "config/prepare.h"

#include "common/memory.h"
#include "common/utf8.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WORD "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_*.+-"

struct pass {
    const char *in;
    char *out;
    unsigned line;
    char *comma;             /* in the output, while it is the last token */
    char previous;           /* the first character of the last token */
    bool after_item;         /* that token is a string in a list */
    unsigned runaway_line;   /* of the first string that goes on past its line */
    unsigned complaint_line; /* one complaint about a line is enough */
    struct mistakes *mistakes;
};

static void complain(struct pass *pass, unsigned line, const char *message)
{
    if (line != pass->complaint_line)
        mistakes_add(pass->mistakes, line, "%s", message);
    pass->complaint_line = line;
}

static bool opens_with(const struct pass *pass, const char *prefix)
{
    return strncmp(pass->in, prefix, strlen(prefix)) == 0;
}

static void copy(struct pass *pass, size_t size)
{
    for (; size > 0 && *pass->in; size--) {
        pass->line += *pass->in == '\n';
        *pass->out++ = *pass->in++;
    }
}

static void copy_block_comment(struct pass *pass)
{
    unsigned line = pass->line;
    copy(pass, 2);
    while (*pass->in && !opens_with(pass, "*/"))
        copy(pass, 1);
    if (!*pass->in)
        complain(pass, line, "the comment that opens here is never closed with */");
    copy(pass, 2);
}

static void copy_string(struct pass *pass)
{
    unsigned line = pass->line;
    copy(pass, 1);
    while (*pass->in && *pass->in != '"') {
        if (opens_with(pass, "\\x00"))
            complain(pass, pass->line, "a string cannot hold \\x00");
        copy(pass, *pass->in == '\\' ? 2 : 1);
    }
    if (pass->line > line && !pass->runaway_line)
        pass->runaway_line = line;
    if (!*pass->in)
        complain(pass, pass->runaway_line, "a string on this line has no closing \"");
    copy(pass, 1);
}

/* A whole number gets the suffix that has it read as 64 bits. It is written afresh, as the nearest
 * that fits, because releases of libconfig differ on one that does not. */
static void copy_word(struct pass *pass)
{
    size_t length = strspn(pass->in, WORD);
    size_t sign = *pass->in == '-' || *pass->in == '+';
    bool decimal = length > sign && sign + strspn(pass->in + sign, "0123456789") == length;
    bool hex = length > 2 && (opens_with(pass, "0x") || opens_with(pass, "0X")) &&
               2 + strspn(pass->in + 2, "0123456789abcdefABCDEF") == length;
    if (!decimal && !hex) {
        copy(pass, length);
        return;
    }
    pass->out += sprintf(pass->out, "%lldL", strtoll(pass->in, NULL, hex ? 16 : 10));
    pass->in += length;
}

/* Text copied from a web page or a word processor brings these. */
static void copy_wide_character(struct pass *pass)
{
    uint32_t character;
    size_t length = utf8_decode(pass->in, strnlen(pass->in, UTF8_LONGEST), &character);
    if (length > 0 && (character == 0xa0 || character == 0x200b || character == 0xfeff)) {
        pass->in += length;
        *pass->out++ = ' ';
        return;
    }
    if (length > 0 && character >= 0x2018 && character <= 0x201e)
        complain(pass, pass->line, "this line has curly quotes; a string needs straight ones: \"");
    copy(pass, length ? length : 1);
}

static void copy_token(struct pass *pass)
{
    char first = *pass->in;
    if (pass->comma && (first == ')' || first == ']'))
        *pass->comma = ' ';
    pass->comma = first == ',' ? pass->out : NULL;

    /* libconfig would join the two into one item. */
    if (first == '"' && pass->after_item && !pass->runaway_line)
        complain(pass, pass->line, "a comma is missing between two items of a list");
    pass->after_item = first == '"' && pass->previous && strchr("[(,", pass->previous);
    pass->previous = first;

    if (opens_with(pass, "@include"))
        complain(pass, pass->line, "@include is not supported; use services_dir");
    if (first == '"')
        copy_string(pass);
    else if (strchr(WORD, first))
        copy_word(pass);
    else
        copy(pass, 1);
}

char *prepare_text(const char *text, struct mistakes *mistakes)
{
    char *prepared = memory_resize(NULL, 2 * strlen(text) + 1);
    struct pass pass = {.in = text, .out = prepared, .line = 1, .mistakes = mistakes};
    while (*pass.in) {
        if (*pass.in == '#' || opens_with(&pass, "//"))
            copy(&pass, strcspn(pass.in, "\n"));
        else if (opens_with(&pass, "/*"))
            copy_block_comment(&pass);
        else if (!isascii(*pass.in))
            copy_wide_character(&pass);
        else if (isspace((unsigned char)*pass.in))
            copy(&pass, 1);
        else
            copy_token(&pass);
    }
    *pass.out = '\0';
    return prepared;
}
