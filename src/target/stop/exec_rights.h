/*
 * Linux runs a set-user-id program without its rights if a plain user traces the exec. We cannot
 * see an exec coming, so one that went that way is made again, untraced, before anything has run.
 */
#pragma once

#include "target/stop/stopper.h"

/* Whether the stopped thread is at the first instruction of such a program. */
bool exec_rights_are_lost(const struct stopper *thread);

/* If so, makes it repeat its exec when it goes on. It must then be detached. */
void exec_rights_restore(struct stopper *thread);
