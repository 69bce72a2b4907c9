/* fuzz PID SEED SECONDS: copies the memory of a stopped JVM, and lets the reader sample that
 * snapshot again and again, each time with some of the words that it has read changed. It must
 * neither crash nor hang.
 *
 * It is linked with jstrata-reader's objects, and the linker's --wrap puts these functions in. */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "attach/reader/hotspot/walk.h"
#include "attach/reader/kernel/worker.h"
#include "attach/reader/reply.h"
#include "attach/reader/session.h"

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
int __wrap_main(int argc, char **argv);
int __wrap_worker_ask(WorkerRequestKind kind, uint64_t number, WorkerAnswer *answer);
uint64_t __wrap_memory_number(Memory *memory, Address address, size_t size);
uint64_t __real_memory_number(Memory *memory, Address address, size_t size);
bool __wrap_memory_copy(Memory *memory, Address address, void *bytes, size_t size);
bool __real_memory_copy(Memory *memory, Address address, void *bytes, size_t size);
bool __wrap_reply_end(Reply *reply, const EndRecord *end);
bool __real_reply_end(Reply *reply, const EndRecord *end);
void __wrap_reply_add_answer(Reply *reply, const AnswerRecord *answer, const char *text);
void __real_reply_add_answer(Reply *reply, const AnswerRecord *answer, const char *text);
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

enum { PAGE = 4096, ROUNDS_PER_SESSION = 40, MOST_CHANGES = 64, ROUND_SECONDS = 100 };
enum { HIGHEST_THREAD_ID = 80 };

typedef struct {
    Range range;
    uint64_t file_offset;
    char *path;
} Mapping;

typedef struct {
    Address address;
    size_t size;
    uint64_t before;
} Word;

static const char *pid;
static int snapshot; /* a sparse file, with each page at its address */
static Address libjvm;
static GArray *mappings;
static GArray *recording; /* of Word; NULL unless reads are recorded */
static GRand *chance;
static EndRecord last_end;
static unsigned answers[ANSWER_CONNECTIONS + 1]; /* by kind */

static int open_of_jvm(const char *name, uint64_t tid) {
    g_autofree char *path = tid ? g_strdup_printf("/proc/%s/task/%d/%s", pid, (int)tid, name)
                                : g_strdup_printf("/proc/%s/%s", pid, name);
    return open(path, O_RDONLY);
}

static void copy_pages(int memory, Range range) {
    static const uint8_t ZEROS[PAGE];
    for (uint8_t page[PAGE]; range.start < range.end; range.start += PAGE) {
        if (pread(memory, page, PAGE, (off_t)range.start) == PAGE &&
            memcmp(page, ZEROS, PAGE) != 0 &&
            pwrite(snapshot, page, PAGE, (off_t)range.start) != PAGE)
            err(EXIT_FAILURE, "snapshot");
    }
}

static void take_snapshot(void) {
    int memory = open_of_jvm("mem", 0);
    FILE *maps = fdopen(open_of_jvm("maps", 0), "r");
    snapshot = memfd_create("snapshot", 0);
    mappings = g_array_new(FALSE, FALSE, sizeof(Mapping));
    for (char line[PAGE], *rest; maps && fgets(line, sizeof line, maps);) {
        Mapping mapping = {.range.start = strtoull(line, &rest, 16)};
        mapping.range.end = strtoull(rest + 1, &rest, 16);
        mapping.file_offset = strtoull(rest + strlen(" r-xp "), NULL, 16);
        mapping.path = g_strchomp(g_strdup(strchr(line, '/') ?: ""));
        g_array_append_val(mappings, mapping);
        if (!libjvm && g_str_has_suffix(mapping.path, "/libjvm.so"))
            libjvm = mapping.range.start;
        if (rest[1] == 'r' && !g_str_has_suffix(mapping.path, "/modules"))
            copy_pages(memory, mapping.range);
    }
    if (!libjvm)
        errx(EXIT_FAILURE, "pid %s is no JVM", pid);
    (void)fclose(maps);
}

static int open_library(Address pc, WorkerAnswer *answer) {
    for (guint i = 0; i < mappings->len; i++) {
        const Mapping *mapping = &g_array_index(mappings, Mapping, i);
        if (range_has(mapping->range, pc) && strstr(mapping->path, ".so")) {
            *answer = (WorkerAnswer){.start = mapping->range.start,
                                     .end = mapping->range.end,
                                     .file_offset = mapping->file_offset};
            return open(mapping->path, O_RDONLY);
        }
    }
    return -1;
}

/* Every other thread has no schedstat, so that it is walked in each round. */
int __wrap_worker_ask(WorkerRequestKind kind, uint64_t number, WorkerAnswer *answer) {
    *answer = (WorkerAnswer){.error_number = EPERM};
    if (kind == WORKER_OPEN_LIBRARY)
        return open_library(number, answer);
    if (kind == WORKER_OPEN_SCHEDSTAT)
        return g_rand_boolean(chance) ? open_of_jvm("schedstat", number) : -1;
    int fd = kind == WORKER_READ_SYSCALL ? open_of_jvm("syscall", number) : -1;
    if (fd >= 0 && read(fd, answer->text, sizeof answer->text - 1) >= 0)
        close(fd);
    return -1;
}

uint64_t __wrap_memory_number(Memory *memory, Address address, size_t size) {
    if (recording)
        g_array_append_val(recording, ((Word){address, size, 0}));
    return __real_memory_number(memory, address, size);
}

bool __wrap_memory_copy(Memory *memory, Address address, void *bytes, size_t size) {
    for (size_t i = 0; recording && i < MIN(size, PAGE / 4); i += sizeof(Address))
        g_array_append_val(recording, ((Word){address + i, sizeof(Address), 0}));
    return __real_memory_copy(memory, address, bytes, size);
}

bool __wrap_reply_end(Reply *reply, const EndRecord *end) {
    last_end = *end;
    return __real_reply_end(reply, end);
}

void __wrap_reply_add_answer(Reply *reply, const AnswerRecord *answer, const char *text) {
    if (recording && answer->kind < G_N_ELEMENTS(answers))
        answers[answer->kind]++;
    __real_reply_add_answer(reply, answer, text);
}

static Word any_word(const GArray *words) {
    Word word = g_array_index(words, Word, g_rand_int_range(chance, 0, (gint32)words->len));
    if (pread(snapshot, &word.before, word.size, (off_t)word.address) < 0)
        err(EXIT_FAILURE, "snapshot");
    return word;
}

static void put_word(Word word, uint64_t value) {
    if (pwrite(snapshot, &value, word.size, (off_t)word.address) < 0)
        err(EXIT_FAILURE, "snapshot");
}

/* Other words' values and addresses make loops, and objects of the wrong kind. */
static uint64_t other_value(const GArray *words, Word word) {
    int bit = g_rand_int_range(chance, 0, 8 * (gint32)word.size);
    uint64_t values[] = {0,
                         UINT64_MAX,
                         UINT64_MAX >> (65 - 8 * word.size),
                         word.before ^ UINT64_C(1) << bit,
                         word.before + g_rand_int_range(chance, -16, 17),
                         word.address - sizeof(Address) * bit,
                         any_word(words).address,
                         any_word(words).before,
                         any_word(words).before};
    return values[g_rand_int_range(chance, 0, G_N_ELEMENTS(values))];
}

static GArray *change_words(const GArray *words) {
    GArray *changed = g_array_new(FALSE, FALSE, sizeof(Word));
    for (int count = 1 + (MOST_CHANGES >> g_rand_int_range(chance, 0, 8)); count; count--) {
        Word word = any_word(words);
        g_array_prepend_val(changed, word);
        put_word(word, other_value(words, word));
    }
    return changed;
}

static void restore_words(GArray *changed) {
    for (guint i = 0; i < changed->len; i++)
        put_word(g_array_index(changed, Word, i), g_array_index(changed, Word, i).before);
    g_array_unref(changed);
}

static Vm *open_vm(void) {
    return vm_open(snapshot, libjvm, &(ReaderGreeting){0});
}

/* Places that the threads of any JVM are at. */
static Session *open_session(Vm *vm, int channel) {
    static const TextPlaces PLACES = {
        3,
        {{TEXT_SQL, .method = "java.lang.Thread.run", .text = {0, "group.groups[].name"}},
         {TEXT_SQL, .method = "java.util.concurrent.ThreadPoolExecutor.runWorker",
          .text = {1, "thread.name"}},
         {TEXT_SERVED, SINCE_MILLIS, true, "java.lang.Thread.run", .text = {0, "name"},
          .verb = {0, "name"}, .since = {0, "tid"}, .client = {0, "parkBlocker"}}}};
    Session *session = session_new(vm, NULL, channel);
    session_set_places(session, &PLACES);
    return session;
}

/* Gives how many platform threads were unread, or -1 if all were. */
static int sample(Session *session) {
    session_answer(session, &(ReaderRequest){.kind = READ_VIRTUAL_THREADS, .most_virtual = 100});
    session_answer(session, &(ReaderRequest){.kind = READ_PLATFORM_THREADS});
    return last_end.problem ? -1 : (int)last_end.unread;
}

/* Every question about every thread, whether it makes sense or not. */
static void ask_about_waits(Session *session) {
    WaitQuestions *asked = session_questions(session);
    asked->count = 0;
    for (int id = 1; id <= HIGHEST_THREAD_ID; id++) {
        for (uint32_t kind = ASK_LOCK; kind <= ASK_CONNECTIONS; kind++)
            asked->questions[asked->count++] = (Question){.thread = id, .kind = kind};
    }
    g_autofree char *path = g_strdup_printf("/proc/%s/task", pid);
    g_autoptr(GDir) tasks = g_dir_open(path, 0, NULL);
    for (const char *tid; tasks && asked->count < MOST_QUESTIONS && (tid = g_dir_read_name(tasks));)
        asked->questions[asked->count++] =
            (Question){.thread = strtol(tid, NULL, 10), .kind = ASK_POLLED_FD};
    session_answer(session, &(ReaderRequest){.kind = READ_WAITS});
}

/* As if the kernel had caught a thread at any place, with any registers. */
static void walk_from_anywhere(Vm *vm, const GArray *words) {
    static uint8_t bytes[2 * PAGE];
    static Walk walk;
    StackCopy stack = {.start = any_word(words).address, .size = sizeof bytes, .bytes = bytes};
    if (pread(snapshot, bytes, sizeof bytes, (off_t)stack.start) < 0)
        err(EXIT_FAILURE, "snapshot");
    for (Address at = stack.start; at < stack.start + PAGE / 8; at += sizeof at) {
        SampledRegisters registers = {.fp = stack_word(&stack, at - sizeof at),
                                      .sp = at + sizeof at * g_rand_int_range(chance, 0, 2),
                                      .pc = stack_word(&stack, at) - g_rand_int_range(chance, 0, 9),
                                      .bcp = any_word(words).before};
        walk_interrupted(vm, &stack, registers, &walk);
    }
}

typedef struct {
    GArray *setting_up, *sampling, *asking; /* the words that each reads */
    int channel, unread;
    unsigned rounds, spoilt;
} Run;

static void record_true_run(Run *run) {
    recording = run->setting_up = g_array_new(FALSE, FALSE, sizeof(Word));
    Vm *vm = open_vm();
    if (!vm)
        errx(EXIT_FAILURE, "the snapshot cannot be read");
    Session *session = open_session(vm, run->channel);
    recording = run->sampling = g_array_new(FALSE, FALSE, sizeof(Word));
    run->unread = sample(session);
    recording = run->asking = g_array_new(FALSE, FALSE, sizeof(Word));
    ask_about_waits(session);
    recording = NULL;
    session_free(session);
}

/* What one round has left in the caches stays for the next. */
static void fuzz_session(Run *run) {
    GArray *changed = change_words(g_rand_boolean(chance) ? run->setting_up : run->sampling);
    Vm *vm = open_vm();
    restore_words(changed);
    Session *session = vm ? open_session(vm, run->channel) : NULL;
    for (int i = 0; session && i < ROUNDS_PER_SESSION; i++, run->rounds++) {
        alarm(ROUND_SECONDS);
        changed = change_words(run->sampling);
        run->spoilt += sample(session) != run->unread;
        walk_from_anywhere(vm, run->sampling);
        restore_words(changed);
        changed = change_words(run->asking);
        ask_about_waits(session);
        restore_words(changed);
    }
    g_clear_pointer(&session, session_free);
}

int __wrap_main(int argc, char **argv) {
    if (argc != 4)
        errx(EXIT_FAILURE, "usage: fuzz PID SEED SECONDS");
    pid = argv[1];
    chance = g_rand_new_with_seed(strtoul(argv[2], NULL, 10));
    take_snapshot();
    static Run run;
    run.channel = open("/dev/null", O_WRONLY);
    record_true_run(&run);
    int64_t end_us = g_get_monotonic_time() + strtol(argv[3], NULL, 10) * G_USEC_PER_SEC;
    while (!run.spoilt || g_get_monotonic_time() < end_us)
        fuzz_session(&run);
    printf("%d unread at first; %u rounds, of which %u spoilt a thread\n", run.unread, run.rounds,
           run.spoilt);
    printf("%u locks, %u readers, %u pools, %u pools of connections\n", answers[ANSWER_LOCK],
           answers[ANSWER_READ_HOLDER], answers[ANSWER_POOL], answers[ANSWER_CONNECTIONS]);
    return EXIT_SUCCESS;
}
