#include "attach/reader/waits/inquiry.h"

enum { TRIES = 3 };

typedef struct {
    AnswerRecord record;
    char *text;
} Answer;

AnswerRecord *inquiry_add(Inquiry *inquiry, unsigned question, AnswerKind kind, char *text) {
    inquiry->answers = inquiry->answers ?: g_array_new(FALSE, TRUE, sizeof(Answer));
    GArray *answers = g_array_set_size(inquiry->answers, inquiry->answers->len + 1);
    Answer *answer = &g_array_index(answers, Answer, answers->len - 1);
    answer->record.question = question;
    answer->record.kind = kind;
    answer->text = text;
    return &answer->record;
}

static void end_reading(Inquiry *inquiry, bool is_sound) {
    g_autoptr(GArray) answers = g_steal_pointer(&inquiry->answers);
    for (guint i = 0; answers && i < answers->len; i++) {
        Answer *answer = &g_array_index(answers, Answer, i);
        if (is_sound)
            reply_add_answer(inquiry->sample->reply, &answer->record, answer->text ?: "");
        g_free(answer->text);
    }
}

/* A concurrent collector moves objects without changing the stamp. An object that two readings in a
 * row find at one address has been there in between, so the first reading was of that object. */
static bool is_repeatable(const Inquiry *inquiry, Reading reading, unsigned question,
                          uint64_t digest) {
    Inquiry again = *inquiry;
    again.answers = NULL;
    memory_refresh(&inquiry->sample->vm->memory);
    bool is_same = reading(&again, question) == digest;
    end_reading(&again, false);
    return is_same;
}

void inquiry_answer(Inquiry *inquiry, Reading reading, unsigned question) {
    Sample *sample = inquiry->sample;
    Vm *vm = sample->vm;
    bool is_sound = false;
    for (int i = 0; i < TRIES && !is_sound && sample->stamp != HEAP_IS_MOVING; i++) {
        memory_begin(&vm->memory);
        uint64_t digest = reading(inquiry, question);
        is_sound =
            (!heap_moves_concurrently(vm) || is_repeatable(inquiry, reading, question, digest)) &&
            vm_is_ok(vm);
        is_sound &= sample_heap_held_still(sample);
        end_reading(inquiry, is_sound);
    }
}
