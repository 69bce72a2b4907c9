/* Analyses a heap dump to the end, as its parser trusts nothing and the analysis trusts that. */
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

#include "heap/report/browse.h"
#include "heap/report/growth.h"
#include "heap/report/report.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void on_progress(G_GNUC_UNUSED gpointer data, G_GNUC_UNUSED const char *stage,
                        G_GNUC_UNUSED double share) {
}

static void on_failure(G_GNUC_UNUSED gpointer data, const GError *error) {
    g_error("%s", error->message);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    int fd = memfd_create("dump", MFD_CLOEXEC);
    g_assert(write(fd, data, size) == (ssize_t)size && lseek(fd, 0, SEEK_SET) == 0);
    g_autoptr(TemporaryFile) for_unpacking = temporary_file_new(temporary_folder_on_disk());
    g_autoptr(TemporaryFile) for_paging = temporary_file_new(temporary_folder_on_disk());
    const HeapOptions options = {.for_unpacking = for_unpacking,
                                 .for_paging = for_paging,
                                 .shows_contents = TRUE,
                                 .on_progress = on_progress,
                                 .on_failure = on_failure};
    g_autoptr(GError) error = NULL;
    g_autoptr(Heap) heap = heap_analyze(fd, &options, &error);
    g_assert((heap == NULL) == (error != NULL));
    if (!heap)
        return 0;
    g_assert(heap->tree.count - 1 + heap->unreachable.objects == heap->addresses.count);
    g_autoptr(json_t) report = heap_report(heap, 10);
    g_autoptr(json_t) growth = growth_between(NULL, report);
    g_autoptr(json_t) paths = browse_class(heap, "String", 10, NULL);
    g_assert(json_object_get(report, "suspects") && growth);
    return 0;
}
