/* The texts of a call that the store keeps with a sample. */
#pragma once

typedef enum { FACT_PEER, FACT_PATH, FACT_STATEMENT, FACT_REQUEST, FACT_COUNT } Fact;

/* As columns, parameters and JSON keys name them. */
static const char *const FACT_NAMES[FACT_COUNT] = {"peer", "path", "statement", "request"};

/* Stands for the values past a JVM's limit, and for the rare ones that folding has joined. */
#define OTHER_FACT "(other)"
