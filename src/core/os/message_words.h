/* In both word sizes, each field of a struct msghdr takes a word. These are their numbers. */
#pragma once

#define MESSAGE_VECTOR 2
#define MESSAGE_PARTS 3
#define MESSAGE_CONTROL 4
#define MESSAGE_CONTROL_BYTES 5
#define MESSAGE_FLAGS 6
#define MESSAGE_WORDS 7
