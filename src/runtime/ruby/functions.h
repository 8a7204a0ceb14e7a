/* Names Ruby's instruction sequences: its methods, blocks and the bodies of files and classes. */
#pragma once

#include "runtime/ruby/layout.h"
#include "runtime/script/objects.h"

enum {
    RUBY_BODY_SIZE = 152 /* has the fields that we read */
};

/* The number of the function that has this body. Any thread may call it. */
uint32_t ruby_function_identify(struct interpreter *ruby, uint64_t address, struct cursor body);
