#include "store/recovery/backup.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "store/format/file.h"
#include "store/recovery/check.h"
#include "store/recovery/replace.h"
#include "util/error.h"

/* The draft is an empty file. SQLite leaves it in rollback mode, whatever the source's is. */
static gboolean copy_checked(const char *source, const char *draft, GError **error) {
    g_autoptr(Db) db = db_open_reader(source, error);
    if (!db)
        return FALSE;
    g_autofree char *uri = store_file_uri(draft, "mode=rw");
    db_run(db, "VACUUM INTO ?", SQL_TEXT(uri));
    g_autoptr(GError) cause = NULL;
    g_autoptr(GPtrArray) problems = g_ptr_array_new_with_free_func(g_free);
    if (db_ok(db, &cause) && store_check(draft, problems, &cause))
        return TRUE;
    if (cause->code == ERROR_DAMAGED)
        return fail(error, ERROR_DAMAGED,
                    "%s: the store is damaged, so it was not copied; see jstrata check", source);
    return fail(error, ERROR_FAILED, "cannot write the copy %s: %s", draft,
                g_str_has_prefix(cause->message, db_path(db))
                    ? cause->message + strlen(db_path(db)) + strlen(": ")
                    : cause->message);
}

gboolean store_backup(const char *path, const char *backup, GError **error) {
    if (g_file_test(backup, G_FILE_TEST_IS_DIR))
        return fail(error, ERROR_REFUSED, "%s is a folder; name a new file in it", backup);
    if (g_file_test(backup, G_FILE_TEST_EXISTS))
        return fail(error, ERROR_REFUSED, "%s exists; remove it, or choose another name", backup);
    g_autofree char *draft = g_strconcat(backup, ".partial-XXXXXX", NULL);
    int fd = g_mkstemp_full(draft, O_WRONLY | O_CLOEXEC, 0600);
    if (fd < 0 || close(fd) != 0)
        return fail(error, ERROR_FAILED, "cannot create %s: %s", backup, g_strerror(errno));
    gboolean is_done = copy_checked(path, draft, error) && file_publish(draft, backup, error);
    unlink(draft);
    return is_done;
}

/* Going back in time must not start sampling what has been switched off since. */
static void keep_restrictions(const char *path, const char *draft) {
    g_autoptr(Db) old = db_open_reader(path, NULL);
    g_autoptr(Db) new = old ? store_file_open_draft(draft, NULL) : NULL;
    if (!new)
        return;
    g_autoptr(Rows) pauses = db_query(old, "SELECT service, since_ms, until_ms, reason FROM pause");
    while (db_next(old, pauses))
        db_run(new, "INSERT OR REPLACE INTO pause VALUES (?, ?, nullif(?, 0), ?)",
               SQL_TEXT(row_text(pauses, 0)), SQL_INT(row_int(pauses, 1)),
               SQL_INT(row_int(pauses, 2)), SQL_TEXT(row_text(pauses, 3)));
    g_autoptr(Rows) jvms = db_query(
        old, "SELECT identity, service, unsafe FROM jvm WHERE unsafe NOT NULL AND ended_ms ISNULL");
    while (db_next(old, jvms))
        db_run(new,
               "INSERT INTO jvm(identity, service, imported, unsafe) VALUES (?, ?, 0, ?3)"
               " ON CONFLICT(identity) DO UPDATE SET unsafe = ?3",
               SQL_TEXT(row_text(jvms, 0)), SQL_TEXT(row_text(jvms, 1)),
               SQL_TEXT(row_text(jvms, 2)));
    if (!db_ok(old, NULL) || !db_ok(new, NULL))
        g_warning("the old store's pauses could not be copied; see jstrata status");
}

static gboolean restore_locked(const char *path, const char *backup, char **kept, GError **error) {
    g_autofree char *draft = g_strconcat(path, ".restoring", NULL);
    g_autofree char *journal = g_strconcat(draft, "-journal", NULL);
    unlink(journal);
    unlink(draft);
    int fd = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, STORE_MODE);
    if (fd < 0 || close(fd) != 0)
        return fail(error, ERROR_FAILED, "cannot create %s: %s", draft, g_strerror(errno));
    g_autofree char *name = store_name_to_keep(path, "replaced");
    gboolean is_done = copy_checked(backup, draft, error);
    if (is_done)
        keep_restrictions(path, draft);
    is_done = is_done && store_replace_and_keep(path, draft, name, error);
    unlink(draft);
    if (is_done && g_file_test(name, G_FILE_TEST_EXISTS))
        *kept = g_steal_pointer(&name);
    return is_done;
}

gboolean store_restore(const char *path, const char *backup, char **kept, GError **error) {
    g_autofree char *resolved = realpath(path, NULL);
    g_autofree char *resolved_backup = realpath(backup, NULL);
    if (!resolved_backup)
        return fail(error, ERROR_NOT_FOUND, "cannot open %s: %s", backup, g_strerror(errno));
    if (g_strcmp0(resolved, resolved_backup) == 0)
        return fail(error, ERROR_USAGE, "%s is the store itself: name a backup", backup);
    if (g_str_has_suffix(path, "/") || (resolved && !g_file_test(resolved, G_FILE_TEST_IS_REGULAR)))
        return fail(error, ERROR_REFUSED, "%s is not a file: --db names the store's file", path);
    if (!store_file_header(backup).is_store && access(backup, R_OK) == 0)
        return fail(error, ERROR_REFUSED, "%s is not a backup of a jstrata store", backup);
    if (!store_file_may_replace(resolved ?: path, error))
        return FALSE;
    int lock_fd = store_file_lock(resolved ?: path, error);
    if (lock_fd < 0)
        return FALSE;
    gboolean is_done = restore_locked(resolved ?: path, backup, kept, error);
    /* A lock left by root would keep the owner of a new store out. */
    struct stat store;
    if (geteuid() == 0 && stat(path, &store) == 0 && fchown(lock_fd, store.st_uid, store.st_gid))
        g_warning("cannot give %s.lock to the store's owner: %s", path, g_strerror(errno));
    close(lock_fd);
    return is_done;
}
