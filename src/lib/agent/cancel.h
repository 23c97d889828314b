/*
 * Asynchronous cancellation unwinds a thread from whatever instruction it interrupts. Stubs have no
 * unwind rules, so the unwinder would skip every cleanup above one.
 */
#pragma once

/* Sets a hook that moves such a pc to the original instruction. Call it before instrument_start. */
void cancel_watch(void);
