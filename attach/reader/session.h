/* Answers requests about one JVM, and keeps what the reader remembers within bounds. */
#pragma once

#include "attach/reader/hotspot/vm.h"
#include "attach/reader/kernel/tasks.h"
#include "attach/reader/requests/places.h"
#include "attach/reader/waits/questions.h"

typedef struct Session Session;

/* Takes the Vm. `ids` is NULL for a JVM in our own pid namespace. */
Session *session_new(Vm *vm, TaskIds *ids, int channel);
void session_free(Session *session);

/* Fill them in before a request of READ_WAITS. */
WaitQuestions *session_questions(Session *session);

/* False if jstrata has gone. */
bool session_answer(Session *session, const ReaderRequest *request);

void session_set_places(Session *session, const TextPlaces *places);
