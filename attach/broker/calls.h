#pragma once

#include "attach/broker/protocol.h"

/* The life of the worker that calls_protocol.h describes. */
void calls_run(int channel, const BrokerHello *hello);
