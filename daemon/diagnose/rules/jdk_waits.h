/* The JDK's methods that wait. */
#pragma once

#include "diagnose/rules/stack_info.h"

/* PRIMITIVE_NONE for every other method. */
Primitive jdk_wait_of(const char *method);
