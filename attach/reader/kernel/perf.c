#include "attach/reader/kernel/perf.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "attach/reader/kernel/worker.h"

enum { CONTROL_BYTES = 4096 };

struct PerfEvent {
    int fd;
    struct perf_event_mmap_page *control; /* the ring follows it */
    bool is_owed_a_sample;
};

/* The stack's bytes follow, and then how many of them the kernel could read. */
typedef struct {
    struct perf_event_header header;
    uint64_t abi;
    SampledRegisters registers;
    uint64_t stack_room;
} Sample;

PerfEvent *perf_open(int32_t tid) {
    WorkerAnswer answer;
    int fd = worker_ask(WORKER_OPEN_SAMPLER, tid, &answer);
    if (fd < 0) {
        errno = answer.error_number ?: EMFILE;
        return NULL;
    }
    void *control =
        mmap(NULL, CONTROL_BYTES + PERF_RING_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (control != MAP_FAILED)
        return g_memdup2(&(PerfEvent){.fd = fd, .control = control}, sizeof(PerfEvent));
    close(fd);
    errno = ENOMEM; /* the kernel says EPERM for the limit of locked memory */
    return NULL;
}

void perf_close(PerfEvent *event) {
    munmap(event->control, CONTROL_BYTES + PERF_RING_BYTES);
    close(event->fd);
    g_free(event);
}

static uint64_t ring_head(const PerfEvent *event) {
    return __atomic_load_n(&event->control->data_head, __ATOMIC_ACQUIRE);
}

static void release(PerfEvent *event, uint64_t tail) {
    __atomic_store_n(&event->control->data_tail, tail, __ATOMIC_RELEASE);
}

static void copy_out(const PerfEvent *event, uint64_t position, void *bytes, size_t size) {
    const uint8_t *ring = (const uint8_t *)event->control + CONTROL_BYTES;
    size_t offset = position % PERF_RING_BYTES, first = MIN(size, PERF_RING_BYTES - offset);
    memcpy(bytes, ring + offset, first);
    memcpy((uint8_t *)bytes + first, ring, size - first);
}

/* Skips records of other kinds. */
static bool find_sample(PerfEvent *event, Sample *sample) {
    for (uint64_t tail = event->control->data_tail; tail != ring_head(event);) {
        copy_out(event, tail, sample, sizeof *sample);
        if (sample->header.type == PERF_RECORD_SAMPLE) {
            event->is_owed_a_sample = false;
            return true;
        }
        release(event, tail += MAX(sample->header.size, sizeof sample->header));
    }
    return false;
}

/* The kernel adds up the samples that it is asked for, and stops the event after the last. */
bool perf_arm(PerfEvent *event) {
    if (find_sample(event, &(Sample){0}))
        release(event, ring_head(event));
    int more = event->is_owed_a_sample ? 0 : 1;
    event->is_owed_a_sample = true;
    return ioctl(event->fd, PERF_EVENT_IOC_REFRESH, more) == 0;
}

void perf_disarm(PerfEvent *event) {
    ioctl(event->fd, PERF_EVENT_IOC_DISABLE, 0);
}

bool perf_take(PerfEvent *event, uint8_t *buffer, SampledRegisters *registers, StackCopy *stack) {
    Sample sample;
    if (!find_sample(event, &sample))
        return false;
    uint64_t start = event->control->data_tail + sizeof sample, size = 0;
    if (sample.header.size == sizeof sample + sample.stack_room + sizeof size)
        copy_out(event, start + sample.stack_room, &size, sizeof size);
    size = MIN(size, SAMPLER_STACK_BYTES);
    copy_out(event, start, buffer, size);
    release(event, ring_head(event));
    *registers = sample.registers;
    *stack = (StackCopy){.start = registers->sp,
                         .size = size,
                         .bytes = buffer,
                         .is_cut = size == SAMPLER_STACK_BYTES};
    return true;
}
