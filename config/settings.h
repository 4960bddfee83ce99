/* Every key of the config, declared once. Reading, defaults, copying, freeing, the hints for
 * unknown keys and the check of docs/configuration.md all come from these tables. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum setting_type {
    SETTING_COUNT,    /* int, from `least` to `most` */
    SETTING_DURATION, /* int64_t, from `least` */
    SETTING_SIZE,     /* int64_t, from `least` */
    SETTING_CPU,      /* int: per cent of one CPU */
    SETTING_RATE,     /* struct config_rate */
    SETTING_FLAG,     /* bool */
    SETTING_SWITCH,   /* bool: which of two `choices` */
    SETTING_TEXT,     /* char * */
    SETTING_LIST,     /* struct config_strings */
    SETTING_GROUP,    /* a struct of `members` */
    SETTING_ITEMS,    /* a struct of `items` and `count`, such as struct config_schedules */
    SETTING_SECTION,  /* read by the loader itself */
};

/* What a text, or each item of a list, must be. */
enum setting_form {
    FORM_ANY,
    FORM_CHOICE, /* one of `choices` */
    FORM_NAME,
    FORM_ACCOUNT,    /* a user or group, by name or number */
    FORM_PATH,       /* made absolute */
    FORM_LOCATION,   /* the same, or a PostgreSQL URI */
    FORM_INNER_PATH, /* relative, and stays under where it starts */
    FORM_ASSIGNMENT, /* NAME=value */
    FORM_VARIABLE,   /* NAME alone */
    FORM_CREDENTIAL, /* PATH or NAME=PATH */
    FORM_CRON,
    FORM_ZONE,
    FORM_GLOB, /* a path with wildcards, made absolute */
};

struct setting {
    const char *key;
    size_t offset;
    enum setting_type type;
    enum setting_form form;
    const char *fallback; /* the default, as a user would write it */
    int64_t least, most;
    const char *choices[3];
    const struct settings *members;
    bool may_be_never;
    bool may_be_off; /* which is stored as `off` */
    int64_t off;
    bool required;
    bool fixed; /* a process keeps the value that it was started with */
};

struct settings {
    const struct setting *rows;
    size_t count;
    const char *place; /* where these keys go: "in a service" */

    /* These are only for the members of a SETTING_ITEMS. No two items have the same first key. */
    size_t item_size;
    const char *noun, *example;
};

extern const struct settings settings_daemon;   /* of struct config */
extern const struct settings settings_service;  /* of struct config_service */
extern const struct settings settings_schedule; /* of struct config_schedule */
extern const struct settings settings_webhook;  /* of struct config_webhook */

const struct setting *settings_find(const struct settings *settings, const char *key);

/* Whether `text` is one of the setting's choices. */
bool settings_offers(const struct setting *setting, const char *text);
