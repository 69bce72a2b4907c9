AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir) -I$(srcdir)/daemon $(DEPS_CFLAGS) \
	-DG_LOG_DOMAIN='"jstrata"' -DSOURCE_DIR='"$(srcdir)"' -DSYSCONFDIR='"$(sysconfdir)"' \
	-DPKGLIBEXECDIR='"$(pkglibexecdir)"'
AM_CFLAGS = -std=gnu11 -pthread -Wall -Wextra -Wshadow -Wformat=2 -Wno-format-nonliteral \
	-Wmissing-prototypes -fstack-protector-strong $(WERROR_CFLAGS)
AM_LDFLAGS = -Wl,--as-needed -Wl,-z,relro,-z,now
ARFLAGS = cr
LDADD = libjstrata.a $(DEPS_LIBS) -lm

bin_PROGRAMS = jstrata
pkglibexec_PROGRAMS = jstrata-attach jstrata-reader
noinst_LIBRARIES = libjstrata.a
noinst_PROGRAMS = tests/unit/unit reader-probe tests/reader/fuzz

# The broker uses libc alone.
jstrata_attach_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)
jstrata_attach_LDADD =
jstrata_attach_CFLAGS = $(AM_CFLAGS) -fPIE
jstrata_attach_LDFLAGS = $(AM_LDFLAGS) $(BROKER_LDFLAGS)

jstrata_reader_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir) $(READER_CFLAGS)
jstrata_reader_LDADD = $(READER_LIBS)
jstrata_reader_SOURCES = \
	attach/reader/hotspot/classes.c attach/reader/hotspot/code.c \
	attach/reader/hotspot/exports.c attach/reader/hotspot/layout.c \
	attach/reader/hotspot/memory.c attach/reader/hotspot/methods.c \
	attach/reader/hotspot/objects.c attach/reader/hotspot/scopes.c attach/reader/hotspot/vm.c \
	attach/reader/hotspot/walk.c attach/reader/hotspot/x86_64.c attach/reader/hotspot/zgc.c \
	attach/reader/kernel/confine.c attach/reader/kernel/perf.c attach/reader/kernel/tasks.c \
	attach/reader/kernel/worker.c attach/reader/main.c attach/reader/native/elf_file.c \
	attach/reader/native/libraries.c attach/reader/native/unwind.c attach/reader/reply.c \
	attach/reader/requests/mask_request.c attach/reader/requests/mask_sql.c \
	attach/reader/requests/paths.c attach/reader/requests/texts.c attach/reader/session.c \
	attach/reader/threads/class_init.c attach/reader/threads/containers.c \
	attach/reader/threads/facts.c attach/reader/threads/locked.c \
	attach/reader/threads/mount.c \
	attach/reader/threads/native_frames.c attach/reader/threads/owners.c \
	attach/reader/threads/platform.c attach/reader/threads/running.c \
	attach/reader/threads/sample.c attach/reader/threads/thread.c \
	attach/reader/threads/thread_list.c attach/reader/threads/virtual.c \
	attach/reader/threads/waiting.c attach/reader/waits/directory.c \
	attach/reader/waits/inquiry.c attach/reader/waits/locks.c attach/reader/waits/pools.c \
	attach/reader/waits/waits.c

# It lies beside the broker, as jstrata does.
reader_probe_SOURCES = tests/reader/probe.c

tests_reader_fuzz_SOURCES = tests/reader/fuzz.c
tests_reader_fuzz_DEPENDENCIES = $(jstrata_reader_OBJECTS)
tests_reader_fuzz_LDADD = $(jstrata_reader_OBJECTS) $(READER_LIBS)
tests_reader_fuzz_LDFLAGS = $(AM_LDFLAGS) \
	-Wl,--wrap=main,--wrap=worker_ask,--wrap=memory_number,--wrap=memory_copy,--wrap=reply_end \
	-Wl,--wrap=reply_add_answer

tests_bench_replay_SOURCES = tests/bench/replay.c
tests_bench_diagnose_SOURCES = tests/bench/diagnose.c
EXTRA_PROGRAMS = tests/bench/replay tests/bench/diagnose

jstrata_attach_SOURCES = \
	attach/broker/calls.c attach/broker/capture.c attach/broker/cgroups.c \
	attach/broker/exit_files.c attach/broker/files.c attach/broker/headroom.c \
	attach/broker/jvm.c attach/broker/listener.c attach/broker/main.c attach/broker/names.c \
	attach/broker/options.c attach/broker/process.c attach/broker/quit_signal.c \
	attach/broker/reading.c attach/broker/requests.c attach/broker/scratch.c \
	attach/broker/survey.c attach/broker/temp_folder.c attach/broker/worker.c

libjstrata_a_SOURCES = \
	daemon/util/clock.c daemon/util/error.c daemon/util/gzip.c daemon/util/id_map.c \
	daemon/util/json_text.c daemon/util/lru_cache.c daemon/util/privileges.c \
	daemon/util/regex.c daemon/util/table.c daemon/util/temporary_file.c daemon/util/text.c \
	daemon/util/units.c daemon/util/user_name.c

libjstrata_a_SOURCES += \
	daemon/model/activity.c daemon/model/capture.c daemon/model/command.c daemon/model/dump.c \
	daemon/model/jvm.c daemon/model/metric.c daemon/model/pause.c daemon/model/pool.c \
	daemon/model/secrets.c daemon/model/stack.c daemon/model/wait.c

libjstrata_a_SOURCES += \
	daemon/config/key_file.c daemon/config/keys.c daemon/config/query_settings.c \
	daemon/config/settings.c

libjstrata_a_SOURCES += \
	daemon/parse/class_histogram.c daemon/parse/hprof/classes.c daemon/parse/hprof/file.c \
	daemon/parse/hprof/hprof.c daemon/parse/hprof/id_index.c daemon/parse/hprof/layout.c \
	daemon/parse/hprof/names.c daemon/parse/hprof/records.c daemon/parse/java_names.c \
	daemon/parse/jfr/async_profiler.c daemon/parse/jfr/bytes.c daemon/parse/jfr/events.c \
	daemon/parse/jfr/jfr.c daemon/parse/jfr/metadata.c daemon/parse/jfr/names.c \
	daemon/parse/jfr/record.c daemon/parse/jfr/weights.c daemon/parse/logs/archive.c \
	daemon/parse/logs/deadlock_report.c daemon/parse/logs/input.c \
	daemon/parse/logs/json_extractor.c daemon/parse/logs/line_prefix.c \
	daemon/parse/logs/log_records.c daemon/parse/logs/log_sources.c \
	daemon/parse/logs/pasted_text.c daemon/parse/logs/preamble.c \
	daemon/parse/logs/saved_file.c daemon/parse/logs/text_extractor.c \
	daemon/parse/logs/timestamp.c daemon/parse/logs/unsupported_formats.c \
	daemon/parse/perfdata.c daemon/parse/procfs.c daemon/parse/sockets.c \
	daemon/parse/threads/body.c daemon/parse/threads/dump_builder.c \
	daemon/parse/threads/frame.c daemon/parse/threads/header.c \
	daemon/parse/threads/json_dump.c daemon/parse/threads/lock_owners.c \
	daemon/parse/threads/text_dump.c daemon/parse/threads/threaddump.c \
	daemon/parse/tools/hadoop_stacks.c daemon/parse/tools/hot_threads.c \
	daemon/parse/tools/idea_export.c daemon/parse/tools/javacore.c \
	daemon/parse/tools/paper_watchdog.c daemon/parse/tools/tool_dump.c \
	daemon/parse/tools/tool_extractor.c

libjstrata_a_SOURCES += \
	daemon/diagnose/chains/chains.c daemon/diagnose/chains/neighbours.c \
	daemon/diagnose/chains/serving.c daemon/diagnose/diagnosis.c \
	daemon/diagnose/findings/busy_loop.c daemon/diagnose/findings/connection_pool.c \
	daemon/diagnose/findings/cpu_starved.c daemon/diagnose/findings/deadlock.c \
	daemon/diagnose/findings/deadlock_across_jvms.c daemon/diagnose/findings/event_loop.c \
	daemon/diagnose/findings/gc_pressure.c daemon/diagnose/findings/jvm_died.c \
	daemon/diagnose/findings/kinds.c daemon/diagnose/findings/lock_convoy.c \
	daemon/diagnose/findings/pinned.c daemon/diagnose/findings/progress.c \
	daemon/diagnose/findings/reporting.c daemon/diagnose/findings/running_out/forecast.c \
	daemon/diagnose/findings/running_out/running_out.c \
	daemon/diagnose/findings/running_out/trend.c daemon/diagnose/findings/stall.c \
	daemon/diagnose/findings/state_table.c daemon/diagnose/findings/thread_died.c \
	daemon/diagnose/findings/thread_leak.c daemon/diagnose/findings/tick_checks.c \
	daemon/diagnose/findings/unresponsive.c daemon/diagnose/findings/worker_pool.c \
	daemon/diagnose/kernel_guess.c daemon/diagnose/report/calls.c \
	daemon/diagnose/report/episodes.c daemon/diagnose/report/evidence.c \
	daemon/diagnose/report/interrupted.c daemon/diagnose/report/last_dump.c \
	daemon/diagnose/report/phrases.c daemon/diagnose/report/waits.c \
	daemon/diagnose/rules/classify.c daemon/diagnose/rules/explain.c \
	daemon/diagnose/rules/jdk_waits.c \
	daemon/diagnose/rules/load.c daemon/diagnose/rules/main_package.c \
	daemon/diagnose/rules/name_hints.c daemon/diagnose/rules/names.c \
	daemon/diagnose/rules/patterns.c daemon/diagnose/rules/primitives.c \
	daemon/diagnose/rules/rule_file.c daemon/diagnose/rules/structure.c \
	daemon/diagnose/rules/text_places.c daemon/diagnose/rules/traits.c \
	daemon/diagnose/rules/verbs.c daemon/diagnose/threads/blame.c \
	daemon/diagnose/threads/expectation.c daemon/diagnose/threads/groups.c \
	daemon/diagnose/threads/history.c daemon/diagnose/threads/holders.c \
	daemon/diagnose/threads/pools.c daemon/diagnose/threads/providers.c \
	daemon/diagnose/threads/routine.c daemon/diagnose/threads/tracker.c \
	daemon/diagnose/threads/wait_graph.c

libjstrata_a_SOURCES += \
	daemon/store/copy/copier.c daemon/store/copy/loose_ends.c \
	daemon/store/copy/readable_rows.c daemon/store/copy/snapshot.c \
	daemon/store/copy/whole_copy.c daemon/store/format/db.c daemon/store/format/file.c \
	daemon/store/format/fold.c daemon/store/format/json_rows.c daemon/store/format/packed.c \
	daemon/store/read/captures.c daemon/store/read/dictionary.c daemon/store/read/dumps.c \
	daemon/store/read/events.c daemon/store/read/findings.c daemon/store/read/heap_summaries.c \
	daemon/store/read/histograms.c daemon/store/read/jvms.c daemon/store/read/outbox.c \
	daemon/store/read/pauses.c daemon/store/read/recall.c daemon/store/read/rollups.c \
	daemon/store/read/runs.c daemon/store/read/scan.c daemon/store/read/selection.c \
	daemon/store/read/shape_totals.c daemon/store/read/stacks.c daemon/store/read/ticks.c \
	daemon/store/read/watermark.c daemon/store/recovery/backup.c daemon/store/recovery/check.c \
	daemon/store/recovery/rebuild.c daemon/store/recovery/replace.c \
	daemon/store/retention/eviction.c daemon/store/retention/expiry.c \
	daemon/store/retention/fold_segment.c daemon/store/retention/garbage.c \
	daemon/store/retention/losses.c daemon/store/retention/payer.c \
	daemon/store/retention/retention.c daemon/store/retention/steady_clock.c \
	daemon/store/retention/usage.c daemon/store/write/call_limits.c \
	daemon/store/write/captures.c daemon/store/write/events.c \
	daemon/store/write/heap_summaries.c daemon/store/write/histograms.c \
	daemon/store/write/imports.c daemon/store/write/jvms.c daemon/store/write/level_runs.c \
	daemon/store/write/lock_runs.c daemon/store/write/operations.c daemon/store/write/outbox.c \
	daemon/store/write/pauses.c daemon/store/write/pending_row.c daemon/store/write/recorder.c \
	daemon/store/write/recording.c daemon/store/write/rollup.c daemon/store/write/runs.c \
	daemon/store/write/segments.c daemon/store/write/stacks/app_packages.c \
	daemon/store/write/stacks/folding.c daemon/store/write/stacks/intern.c \
	daemon/store/write/stacks/rare_facts.c daemon/store/write/stacks/reclassify.c \
	daemon/store/write/stacks/shapes.c daemon/store/write/stacks/stack_tree.c \
	daemon/store/write/store.c daemon/store/write/ticks.c daemon/store/write/usual_waits.c \
	daemon/store/write/writer.c

libjstrata_a_SOURCES += \
	daemon/query/calls/call.c daemon/query/calls/dependencies.c daemon/query/calls/futures.c \
	daemon/query/calls/listeners.c daemon/query/calls/missing_peers.c \
	daemon/query/captures/details.c daemon/query/captures/method_timings.c \
	daemon/query/captures/report.c daemon/query/findings.c daemon/query/jvms.c \
	daemon/query/memory/class_growth.c daemon/query/memory/histograms.c \
	daemon/query/overview.c daemon/query/profile/batches.c daemon/query/profile/busy_dumps.c \
	daemon/query/profile/first_seen.c daemon/query/profile/hotspots.c \
	daemon/query/profile/locations.c daemon/query/profile/profile.c \
	daemon/query/profile/search.c daemon/query/profile/trace_list.c \
	daemon/query/profile/trace_totals.c daemon/query/profile/traces.c \
	daemon/query/profile/transforms.c daemon/query/profile/tree.c \
	daemon/query/sandbox/capacity.c daemon/query/sandbox/child.c daemon/query/sandbox/limits.c \
	daemon/query/sandbox/queue.c daemon/query/sandbox/reply.c \
	daemon/query/selection/capture_filter.c daemon/query/selection/parameters.c \
	daemon/query/selection/query.c daemon/query/selection/selection.c \
	daemon/query/selection/times.c daemon/query/selection/values.c daemon/query/series/axis.c \
	daemon/query/series/categories.c daemon/query/series/distribution.c \
	daemon/query/series/dwells.c daemon/query/series/mean_threads.c \
	daemon/query/series/metrics.c daemon/query/series/percentiles.c \
	daemon/query/series/pools.c daemon/query/series/series.c daemon/query/series/timeline.c \
	daemon/query/sql/functions.c daemon/query/sql/result.c daemon/query/sql/schema.c \
	daemon/query/sql/sql.c daemon/query/threads/explain.c daemon/query/threads/instant.c \
	daemon/query/threads/lanes.c daemon/query/threads/lock_identity.c \
	daemon/query/threads/locks.c daemon/query/threads/summary.c

libjstrata_a_SOURCES += \
	daemon/heap/addresses.c daemon/heap/dominators.c daemon/heap/graph.c daemon/heap/heap.c \
	daemon/heap/memory_guard.c daemon/heap/memory_limit.c daemon/heap/objects.c \
	daemon/heap/paged.c daemon/heap/process/analyzer.c daemon/heap/process/background.c \
	daemon/heap/process/child.c daemon/heap/process/open_dumps.c daemon/heap/references.c \
	daemon/heap/report/browse.c daemon/heap/report/describe.c daemon/heap/report/explain.c \
	daemon/heap/report/groups.c daemon/heap/report/growth.c daemon/heap/report/loaders.c \
	daemon/heap/report/moves.c daemon/heap/report/paths.c daemon/heap/report/report.c \
	daemon/heap/report/retainers.c daemon/heap/report/soft_references.c \
	daemon/heap/report/suspects.c daemon/heap/report/waste.c daemon/heap/roots.c

libjstrata_a_SOURCES += \
	daemon/export/files/collapsed.c daemon/export/files/export.c daemon/export/files/html.c \
	daemon/export/files/jstack.c daemon/export/files/pprof.c daemon/export/files/speedscope.c \
	daemon/export/prometheus.c daemon/export/push/alert.c daemon/export/push/alert_formats.c \
	daemon/export/push/clickhouse.c daemon/export/push/clickhouse_batch.c \
	daemon/export/push/post.c daemon/export/push/receiver.c daemon/export/push/webhook.c

libjstrata_a_SOURCES += \
	daemon/import/dump_spooler.c daemon/import/files.c daemon/import/history.c \
	daemon/import/into_store.c daemon/import/listener.c daemon/import/plan.c \
	daemon/import/saved_jvms.c daemon/import/spool_reader.c daemon/import/spool_writer.c

libjstrata_a_SOURCES += \
	daemon/jvm/broker/broker.c daemon/jvm/broker/gate.c daemon/jvm/broker/obstacle.c \
	daemon/jvm/broker/target.c daemon/jvm/calls/calls.c daemon/jvm/calls/network.c \
	daemon/jvm/discovery/advice.c daemon/jvm/discovery/candidate.c \
	daemon/jvm/discovery/discovery.c daemon/jvm/discovery/launch.c \
	daemon/jvm/discovery/manifest.c daemon/jvm/discovery/naming.c daemon/jvm/metrics/cgroup.c \
	daemon/jvm/metrics/counters.c daemon/jvm/metrics/footprint.c daemon/jvm/metrics/limits.c \
	daemon/jvm/metrics/meter.c daemon/jvm/metrics/safepoints.c daemon/jvm/metrics/tasks.c \
	daemon/jvm/reader/reader.c daemon/jvm/reader/records.c daemon/jvm/reader/trial.c \
	daemon/jvm/sampled_jvm.c

libjstrata_a_SOURCES += \
	daemon/operations/in_progress.c daemon/operations/operation.c daemon/operations/plan.c \
	daemon/operations/scheduled.c daemon/operations/stored.c daemon/operations/transfer.c

libjstrata_a_SOURCES += \
	daemon/sample/choice.c daemon/sample/daemon.c daemon/sample/downtime.c \
	daemon/sample/event_log.c daemon/sample/exit_cause.c daemon/sample/live_history.c \
	daemon/sample/loop.c daemon/sample/reporter.c daemon/sample/restrictions.c \
	daemon/sample/sampler.c daemon/sample/schedule.c daemon/sample/series.c \
	daemon/sample/session.c daemon/sample/shared_settings.c daemon/sample/sources/attach.c \
	daemon/sample/sources/checked_dumps.c daemon/sample/sources/compare.c \
	daemon/sample/sources/memory.c daemon/sample/sources/memory_threads.c \
	daemon/sample/sources/thread_dumps.c daemon/sample/sources/virtual_threads.c \
	daemon/sample/status.c daemon/sample/ticks.c daemon/sample/virtual_series.c \
	daemon/sample/waits/inquiry.c daemon/sample/waits/listeners.c \
	daemon/sample/waits/lock_holders.c daemon/sample/waits/peers.c \
	daemon/sample/waits/pool_levels.c daemon/sample/waits/waits.c

libjstrata_a_SOURCES += \
	daemon/control/control.c daemon/control/dispatch.c daemon/control/heap_summary.c \
	daemon/control/import.c daemon/control/jvm_owner.c daemon/control/marks.c \
	daemon/control/notice.c daemon/control/operation_results.c daemon/control/pause.c \
	daemon/control/protocol.c daemon/control/server.c daemon/control/status.c

libjstrata_a_SOURCES += \
	daemon/http/access.c daemon/http/address.c daemon/http/assets.c daemon/http/downloads.c \
	daemon/http/query_route.c daemon/http/request.c daemon/http/router.c \
	daemon/http/routes/heap.c daemon/http/routes/history.c daemon/http/routes/memory.c \
	daemon/http/routes/operations.c daemon/http/routes/pprof.c daemon/http/routes/profiles.c \
	daemon/http/routes/prometheus.c daemon/http/routes/sql.c daemon/http/routes/status.c \
	daemon/http/run_query.c daemon/http/server.c daemon/http/token.c

jstrata_SOURCES = \
	daemon/cli/commands/alerts.c daemon/cli/commands/backup.c daemon/cli/commands/capture.c \
	daemon/cli/commands/captures.c daemon/cli/commands/check.c daemon/cli/commands/doctor.c \
	daemon/cli/commands/dump.c daemon/cli/commands/heap.c daemon/cli/commands/heap_analyze.c \
	daemon/cli/commands/history/categories.c daemon/cli/commands/history/dependencies.c \
	daemon/cli/commands/history/explain.c daemon/cli/commands/history/export.c \
	daemon/cli/commands/history/findings.c daemon/cli/commands/history/hotspots.c \
	daemon/cli/commands/history/locks.c daemon/cli/commands/history/metrics.c \
	daemon/cli/commands/history/percentiles.c daemon/cli/commands/history/pools.c \
	daemon/cli/commands/history/sql.c daemon/cli/commands/history/threads.c \
	daemon/cli/commands/history/tree.c daemon/cli/commands/import.c daemon/cli/commands/list.c \
	daemon/cli/commands/mark.c daemon/cli/commands/open.c daemon/cli/commands/pause.c \
	daemon/cli/commands/restore.c daemon/cli/commands/resume.c daemon/cli/commands/run.c \
	daemon/cli/commands/run_flags.c daemon/cli/commands/serve.c daemon/cli/commands/status.c \
	daemon/cli/commands/url.c daemon/cli/importing.c daemon/cli/jvm_listing.c \
	daemon/cli/main.c daemon/cli/opened_heap_dumps.c daemon/cli/operation_command.c \
	daemon/cli/options.c daemon/cli/output/captures.c daemon/cli/output/heap_report.c \
	daemon/cli/output/instant.c daemon/cli/output/log.c daemon/cli/output/private_file.c \
	daemon/cli/output/progress.c daemon/cli/output/summary.c daemon/cli/output/table.c \
	daemon/cli/pause_command.c daemon/cli/profile_command.c daemon/cli/query_command.c \
	daemon/cli/selection_flags.c daemon/cli/serving.c

tests_unit_unit_SOURCES = \
	tests/unit/alert_formats_test.c tests/unit/batches_test.c tests/unit/calls_test.c \
	tests/unit/counters_test.c tests/unit/diagnose/chains_test.c \
	tests/unit/diagnose/episodes_test.c tests/unit/diagnose/locks_test.c \
	tests/unit/diagnose/pools_test.c tests/unit/diagnose/running_out_test.c \
	tests/unit/diagnose/scenario.c tests/unit/diagnose/stalls_test.c \
	tests/unit/diagnose/unknown_code_test.c tests/unit/diagnose/virtual_threads_test.c \
	tests/unit/diagnose/whole_jvm_test.c tests/unit/dominators_test.c \
	tests/unit/eviction_test.c tests/unit/fake_jvm.c tests/unit/files_in_root_test.c \
	tests/unit/folding_test.c tests/unit/heap_summaries_test.c tests/unit/id_index_test.c \
	tests/unit/loop_sources_test.c tests/unit/loop_test.c tests/unit/masks_test.c \
	tests/unit/memory_test.c tests/unit/naming_test.c tests/unit/pool_test.c \
	tests/unit/quit_signal_test.c tests/unit/reader_records_test.c tests/unit/rules_test.c \
	tests/unit/schedule_test.c tests/unit/search_test.c tests/unit/secrets_test.c \
	tests/unit/settings_test.c tests/unit/shape_totals_test.c tests/unit/staging.c \
	tests/unit/store_fixture.c tests/unit/store_test.c tests/unit/text_places_test.c \
	tests/unit/threaddump_test.c tests/unit/unit.c tests/unit/units_test.c

nodist_tests_unit_unit_SOURCES = \
	attach/reader/requests/mask_request.c attach/reader/requests/mask_sql.c

dist_man_MANS = \
	man/jstrata-install.7 man/jstrata-upgrade.7 \
	man/jstrata-alerts.7 \
	man/jstrata-api.7 man/jstrata-architecture.7 man/jstrata-backup.7 man/jstrata-captures.7 \
	man/jstrata-containers.7 man/jstrata-cost.7 man/jstrata-findings.7 man/jstrata-fleet.7 \
	man/jstrata-heap.7 \
	man/jstrata-import.7 man/jstrata-rules.5 man/jstrata-safety.7 man/jstrata-sampling.7 \
	man/jstrata-service.7 man/jstrata-sources.7 man/jstrata-sql.7 \
	man/jstrata-troubleshooting.7 man/jstrata-ui.7 man/jstrata-waits.7 man/jstrata-walkthrough.7 man/jstrata.1 man/jstrata.conf.5

headers = $(shell find $(addprefix $(srcdir)/,attach daemon tests/unit) -name '*.h')

# Files that the assembler embeds are invisible to the compiler's dependency tracking.
daemon/store/format/file.$(OBJEXT): daemon/store/format/schema.sql
daemon/diagnose/rules/load.$(OBJEXT): daemon/diagnose/rules/rules.conf
daemon/query/sql/schema.$(OBJEXT): man/jstrata-sql.7.md
daemon/http/assets.$(OBJEXT) daemon/export/files/html.$(OBJEXT): $(srcdir)/web/dist/index.html

# So is the version, which comes on the command line.
versioned = $(shell cd $(srcdir) && grep -rlE --include='*.c' 'PACKAGE_(VERSION|STRING)' daemon)
$(versioned:.c=.$(OBJEXT)): configure.ac

web_sources = $(shell find $(srcdir)/web -type f -not -path '*/node_modules/*' -not -path '*/dist/*')

$(srcdir)/web/dist/index.html: $(web_sources)
	$(AM_V_GEN)cd $(srcdir)/web && \
	{ test node_modules/.package-lock.json -nt package-lock.json || $(NPM) ci --silent; } && \
	$(NPM) run --silent build

$(dist_man_MANS): %: %.md
	$(AM_V_GEN)$(MKDIR_P) man && $(LOWDOWN) -s -Tman -o $@ $<

# The service ------------------------------------------------------------------------------------

systemdunitdir = $(prefix)/lib/systemd/system
sysusersdir = $(prefix)/lib/sysusers.d
tmpfilesdir = $(prefix)/lib/tmpfiles.d
completionsdir = $(datadir)/bash-completion/completions
configuration = $(DESTDIR)$(sysconfdir)/jstrata/jstrata.conf

nodist_systemdunit_DATA = jstrata.service
dist_systemdunit_DATA = daemon/service/jstrata.socket
dist_sysusers_DATA = daemon/service/sysusers/jstrata.conf
dist_tmpfiles_DATA = daemon/service/tmpfiles/jstrata.conf
dist_completions_DATA = daemon/service/completion/jstrata
dist_doc_DATA = README.md daemon/service/jstrata.conf daemon/diagnose/rules/rules.conf \
	daemon/service/prometheus-alerts.yml daemon/service/clickhouse.sql \
	daemon/service/clickhouse-cluster.sql daemon/service/clickhouse-upgrade.sql \
	daemon/service/clickhouse-cluster-upgrade.sql \
	daemon/service/kubernetes/daemonset.yaml daemon/service/kubernetes/sidecar.yaml \
	daemon/service/grafana-dashboard.json

picturesdir = $(docdir)/pictures
dist_pictures_DATA = man/pictures/evidence.png man/pictures/map.png \
	man/pictures/service.png man/pictures/tree.png

jstrata.service: daemon/service/jstrata.service.in Makefile
	$(AM_V_GEN)sed 's|@bindir[@]|$(bindir)|' $< > $@

install-data-local:
	test -e "$(configuration)" || \
	$(INSTALL_DATA) -D $(srcdir)/daemon/service/jstrata.conf "$(configuration)"

uninstall-local:
	! cmp -s $(srcdir)/daemon/service/jstrata.conf "$(configuration)" || rm "$(configuration)"

deb: distdir
	cp -R $(distdir)/daemon/service/debian $(distdir)/
	cd $(distdir) && MAKEFLAGS= dpkg-buildpackage --build=binary --no-sign --no-check-builddeps
	rm -rf $(distdir) jstrata_*.buildinfo jstrata_*.changes

portable_name = $(distdir)-linux-$(shell uname -m)

portable: $(dist_man_MANS) $(srcdir)/web/dist/index.html
	$(srcdir)/daemon/service/portable/build $(abs_srcdir) $(portable_name)

rpm: portable
	rpmbuild --quiet -bb $(srcdir)/daemon/service/jstrata.spec \
		--define 'jstrata_version $(VERSION)' --define '_topdir $(abs_builddir)/portable/rpm' \
		--define 'portable_folder $(abs_builddir)/$(portable_name)' \
		--define '_rpmdir $(abs_builddir)' --define '_rpmfilename $(distdir)-1.%%{ARCH}.rpm'

image-root: $(bin_PROGRAMS) $(pkglibexec_PROGRAMS)
	$(srcdir)/daemon/service/image/prepare image-root

image: image-root
	buildah build --quiet --file $(abs_srcdir)/daemon/service/image/Containerfile \
		--tag localhost/jstrata:latest --tag localhost/jstrata:$(VERSION) image-root
	buildah push --quiet localhost/jstrata:$(VERSION) \
		oci-archive:$(distdir)-image.tar:localhost/jstrata:$(VERSION)

clean-local:
	rm -rf portable released image-root $(portable_name)

# Tests and the tarball --------------------------------------------------------------------------

check-local: all
	$(srcdir)/tests/run $(abs_builddir) $(TEST_ARGS)

check-address check-thread: check-%:
	$(srcdir)/tests/sanitizers/run $* $(abs_builddir)-$* -m "not unsanitized" $(TEST_ARGS)

# The tests upgrade from the package of version 1.0.0, which is this commit.
released_commit = 29596a9bd9c1203d86fab36158777b129ffddde6

released/jstrata_1.0.0.deb:
	rm -rf released && mkdir -p released/source
	git -C $(srcdir) archive $(released_commit) | tar -x -C released/source
	cd released/source && autoreconf -i && ./configure --quiet && \
		MAKEFLAGS= DEB_BUILD_OPTIONS=noopt $(MAKE) -s deb
	mv released/source/jstrata_*.deb $@

check-packages: rpm image released/jstrata_1.0.0.deb
	$(srcdir)/tests/run $(abs_builddir) packages $(TEST_ARGS)

check-old-libraries: $(dist_man_MANS) $(srcdir)/web/dist/index.html
	$(srcdir)/tests/old-libraries/run $(abs_builddir)-old-libraries \
		$(or $(TEST_ARGS),-m smoke)

fuzz: all
	$(srcdir)/tests/fuzz/run $(abs_builddir) $(FUZZ_SECONDS)
	FUZZ_SECONDS=$(or $(FUZZ_SECONDS),60) $(srcdir)/tests/sanitizers/run address \
		$(abs_builddir)-address --timeout 0 system/test_reader_fuzz.py

python = JSTRATA_BUILD=$(abs_builddir) PYTHONPATH=$(srcdir)/tests /usr/bin/python3 -B -u

check-large-heap-dump: all
	$(srcdir)/tests/run $(abs_builddir) -s browser/large_heap_dump.py

check-every-jvm: all
	JSTRATA_EVERY_JVM=1 $(srcdir)/tests/run $(abs_builddir) system/test_waits.py \
		system/test_peers.py system/test_lock_holders.py $(TEST_ARGS)

soak: all
	$(python) -m bench.soak $(SOAK_ARGS)

bench: all tests/bench/replay tests/bench/diagnose
	$(python) -m bench $(BENCH_ARGS)

accuracy: all
	$(python) -m bench.servers $(ACCURACY_ARGS)

pictures: all
	$(python) $(srcdir)/tests/browser/pictures.py

.PHONY: check-packages check-old-libraries check-address check-thread check-large-heap-dump \
	check-every-jvm pictures deb portable rpm image image-root fuzz soak bench accuracy

EXTRA_DIST = bootstrap $(dist_man_MANS:=.md) daemon/store/format/schema.sql \
	daemon/service/jstrata.service.in daemon/service/debian \
	daemon/service/jstrata.spec daemon/service/portable daemon/service/image \
	$(headers:$(srcdir)/%=%) $(web_sources:$(srcdir)/%=%) $(srcdir)/web/dist/index.html web/dist \
	tests/run tests/pytest.ini tests/conftest.py tests/unit/test_unit.py tests/unit/test_web_logic.py \
	tests/unit/test_sanitizers.py tests/sanitizers tests/old-libraries \
	tests/harness tests/system tests/packages tests/browser tests/bench tests/fuzz tests/fixtures

dist-hook:
	find $(distdir) -name __pycache__ -prune -exec rm -rf {} +

CLEANFILES = jstrata.service $(EXTRA_PROGRAMS)
MAINTAINERCLEANFILES = $(dist_man_MANS)
