#include "attach/reader/kernel/confine.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/perf_event.h>
#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "attach/broker/reader_protocol.h"
#include "attach/reader/hotspot/x86_64.h"

/* A sanitizer maps terabytes, and reports on the standard error. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define MOST_DATA_BYTES RLIM_INFINITY
#define REPORT_FD STDERR_FILENO
#else
#define MOST_DATA_BYTES (256 * 1024 * 1024)
#define REPORT_FD WORKER_SOCKET
#endif

enum { MOST_LOCKED_BYTES = 4 * 1024 * 1024 }; /* for the rings of perf events */

#define LOAD(member) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, member))
#define UNLESS_EQUAL_SKIP(value, count) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 0, count)
#define ALLOW BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)
#define REFUSE BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM)

#define ALLOW_CALL(name) LOAD(nr), UNLESS_EQUAL_SKIP(SYS_##name, 1), ALLOW
#define ALLOW_CALL_IF(name, index, mask, value)                                                    \
    LOAD(nr), UNLESS_EQUAL_SKIP(SYS_##name, 4), LOAD(args[index]),                                 \
        BPF_STMT(BPF_ALU | BPF_AND | BPF_K, mask), UNLESS_EQUAL_SKIP(value, 1), ALLOW

static const struct sock_filter FILTER[] = {
    LOAD(arch),
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, ARCH_AUDIT_NUMBER, 1, 0),
    REFUSE,
    ALLOW_CALL(pread64),
    ALLOW_CALL(read),
    ALLOW_CALL(recvmsg),
    ALLOW_CALL(getdents64),
    ALLOW_CALL(lseek),
    ALLOW_CALL(close),
    ALLOW_CALL_IF(write, 0, ~0U, STDIN_FILENO),
    ALLOW_CALL_IF(write, 0, ~0U, WORKER_SOCKET),
    ALLOW_CALL_IF(write, 0, ~0U, REPORT_FD),
    ALLOW_CALL_IF(ioctl, 1, ~0U, PERF_EVENT_IOC_REFRESH),
    ALLOW_CALL_IF(ioctl, 1, ~0U, PERF_EVENT_IOC_DISABLE),
    ALLOW_CALL_IF(mmap, 2, PROT_EXEC, 0),
    ALLOW_CALL(munmap),
    ALLOW_CALL(mremap),
    ALLOW_CALL(brk),
    ALLOW_CALL_IF(madvise, 2, ~0U, MADV_DONTNEED),
    ALLOW_CALL(futex),
    ALLOW_CALL(clock_gettime),
    ALLOW_CALL(clock_nanosleep),
    ALLOW_CALL(setitimer),
    ALLOW_CALL(restart_syscall),
    ALLOW_CALL(exit_group),
#ifdef __SANITIZE_ADDRESS__
    ALLOW_CALL(sigaltstack), /* before every call that does not return */
#endif
    REFUSE,
};

static struct rlimit descriptors;

int confine_descriptor_limit(void) {
    return (int)descriptors.rlim_cur;
}

static bool set_limit(int resource, rlim_t wanted) {
    struct rlimit limit;
    if (getrlimit(resource, &limit) != 0)
        return false;
    limit.rlim_cur = limit.rlim_max = MIN(wanted, limit.rlim_max);
    return setrlimit(resource, &limit) == 0;
}

bool confine(void) {
    struct sock_fprog program = {G_N_ELEMENTS(FILTER), (struct sock_filter *)FILTER};
    /* There is a descriptor for each thread. */
    return set_limit(RLIMIT_NOFILE, 2 * READER_THREADS) &&
           getrlimit(RLIMIT_NOFILE, &descriptors) == 0 && set_limit(RLIMIT_CORE, 0) &&
           set_limit(RLIMIT_MEMLOCK, MOST_LOCKED_BYTES) &&
           set_limit(RLIMIT_DATA, MOST_DATA_BYTES) && prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) == 0 &&
           prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
           prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program, 0, 0) == 0;
}
