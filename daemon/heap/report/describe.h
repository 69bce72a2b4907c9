/* Objects, classes and fields as text and as JSON. */
#pragma once

#include "heap/heap.h"
#include "util/json.h"
#include "util/units.h"

/* "HashMap$Node" for "java.util.HashMap$Node". */
const char *describe_short_name(const char *class_name);

/* For a type or a kind: "java.util.HashMap", or "class com.shop.Orders". Free it. */
char *describe_kind(const Heap *heap, guint32 kind);

/* "Orders.CACHE", "[]" or "<local>". NULL for LABEL_NONE. Free it. */
char *describe_label(const Heap *heap, guint32 label);

/* "1,200" or "1.2 million". */
ShortText describe_count(guint64 count);

/* The start of a String, or of an array of bytes or chars. Otherwise NULL. Free it. */
char *describe_text(Heap *heap, Node node, gboolean is_utf16);

/* {"id", "class", "field", "bytes", "retained_bytes"}, and "text" if the options allow it. */
json_t *describe_object(Heap *heap, Node node);

gboolean describe_is_jdk(const char *class_name);

/* Whether it is a part of a collection: an array of objects, or an entry of one of the JDK's. */
gboolean describe_is_internal(const char *class_name);

/* Whether it is the field in which one of the JDK's collections keeps another that does its work.
 */
gboolean describe_is_wrapped(const Heap *heap, guint32 label);
