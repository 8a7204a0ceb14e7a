/*
 * Producers buffer their announcements, so the recorder may unwind a sample before it hears of the
 * code that ran. It then flags that code as late, and the reader gives the sample its true name.
 */
#pragma once

#include "profile/profile.h"

void late_code_bind(struct profile *profile);
