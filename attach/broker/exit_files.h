/* Finds the files that a JVM leaves when it dies. Once the JVM is gone, only a descriptor leads to
 * the folders of its container. A worker holds those, because they lead to every other file there.
 */
#pragma once

#include "attach/broker/process.h"

/* Waits for the process to exit, and looks for its hs_err file and its heap dump. False if
 * `channel` closes first. */
bool exit_files_await(const Process *process, int channel, BrokerExitFiles *files);
