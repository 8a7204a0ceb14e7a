Lists the decisions of HotSpot, V8 or LuaJIT that cost a run time, the costliest first: code that keeps
being deoptimised, calls that were not inlined, megamorphic sites, low tiers and aborted traces. With *-p*
or a command, it first records as *jitscope record --explain* does. See _docs/explain.md_.
