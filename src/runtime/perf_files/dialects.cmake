jitscope_list(dialects runtime dialect_)
