/* Every key of the configuration: where it goes, what it may be, and its default. */
#pragma once

#include "config/settings.h"

/* The section whose keys a [service NAME] section may set as well. */
#define SECTION_DEFAULTS "defaults"
/* The section of the keys that only a [service NAME] section may set. */
#define SECTION_SERVICE "service"

typedef enum {
    VALUE_TEXT,
    VALUE_PATH,
    VALUE_URL,
    VALUE_WEBHOOK_FORMAT,
    VALUE_NAME, /* letters, digits and underscores */
    VALUE_LIST,
    VALUE_REGEX,
    VALUE_SWITCH,
    VALUE_DURATION,
    VALUE_SIZE,
    VALUE_SHARE,
    VALUE_ALLOWED,
    VALUE_ADDRESS,
    VALUE_SOURCE,
} ValueType;

typedef struct {
    const char *section;
    const char *name;
    ValueType type;
    size_t offset;       /* in ServiceSettings if key_is_per_service(), otherwise in Settings */
    const char *initial; /* as it would be written; "" is unset */
    const char *least;   /* of a duration or a size; 0 is also allowed where it is the default */
} Key;

/* Ends with {0}. */
extern const Key KEYS[];

gboolean key_is_per_service(const Key *key);

/* Parses `value` into its field of `owner`. A relative path starts at `directory`, if given. */
gboolean key_set(const Key *key, gpointer owner, const char *value, const char *directory,
                 GError **error);

/* Frees what its field of `owner` holds. */
void key_clear(const Key *key, gpointer owner);
