/* The worker of a HELLO_READ: it starts jstrata-reader, and serves it as reader_protocol.h says. */
#pragma once

#include "attach/broker/protocol.h"

/* Holds on to the reader beside this program. An upgrade may later put another there, and a JVM's
 * user may not be allowed into the folder. */
void reading_find_program(void);

void reading_run(int channel, const BrokerHello *hello, unsigned permits);
