"""python3 without_calls.py NAME,... COMMAND... runs it as on a kernel that lacks those calls."""

import ctypes
import errno
import os
import struct
import sys

# They have these numbers on every architecture.
NEWER_THAN_4_18 = {
    "pidfd_send_signal": 424,
    "pidfd_open": 434,
    "clone3": 435,
    "close_range": 436,
    "openat2": 437,
    "faccessat2": 439,
}
NUMBERS = NEWER_THAN_4_18 | {"rt_sigtimedwait": 128 if os.uname().machine == "x86_64" else 137}
LOAD_WORD, JUMP_IF_EQUAL, RETURN = 0x20, 0x15, 0x06
FAIL, ALLOW = 0x50000 | errno.ENOSYS, 0x7FFF0000
SET_SECCOMP, SET_NO_NEW_PRIVS, MODE_FILTER = 22, 38, 2

if __name__ == "__main__":
    steps = [(LOAD_WORD, 0, 0, 0)]
    for name in sys.argv[1].split(","):
        steps += [(JUMP_IF_EQUAL, 0, 1, NUMBERS[name]), (RETURN, 0, 0, FAIL)]
    steps.append((RETURN, 0, 0, ALLOW))
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    program = struct.pack("HP", len(steps), ctypes.addressof(code))
    prctl = ctypes.CDLL(None).prctl
    assert prctl(SET_NO_NEW_PRIVS, 1, 0, 0, 0) == prctl(SET_SECCOMP, MODE_FILTER, program) == 0
    os.execv(sys.argv[2], sys.argv[2:])
