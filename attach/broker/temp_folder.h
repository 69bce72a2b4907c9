/* The folder in which a JVM keeps its attach socket and its counter file. */
#pragma once

#include "attach/broker/process.h"

/* Sets `tmp` and `tmp_path`. It is /tmp, unless -XX:AltTempDir has moved it (JDK-8384557). */
void temp_folder_open(Process *process);
