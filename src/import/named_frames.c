#include "import/named_frames.h"

void named_frames_clear(struct named_frames *frames)
{
    id_table_clear(&frames->modules);
    id_table_clear(&frames->codes);
}

static uint32_t module_named(struct named_frames *frames, const char *path)
{
    if (!path || !*path)
        return 0;
    uint32_t *id = id_table_slot(&frames->modules, (uintptr_t)path, 0);
    return *id
               ?: (*id =
                       profile_add_module(frames->profile, (struct profile_module){.path = path}));
}

uint32_t named_frames_add(struct named_frames *frames, struct named_frame frame, uint32_t host)
{
    struct profile *profile = frames->profile;
    uint32_t module = module_named(frames, frame.module);
    struct profile_source source = {
        .caller = profile_location(profile, host)->source, frame.file, frame.line};
    source.function = profile_intern_function(
        profile, (struct profile_function){frame.name, .file = frame.file, frame.first_line, module,
                                           .is_script = frame.is_script});
    uint32_t code = profile_location(profile, host)->code;
    if (!host) {
        uint32_t *id = id_table_slot(&frames->codes, source.function, frame.kind);
        code =
            *id
                ?: (*id = profile_add_code(profile, (struct profile_code){source.function, module,
                                                                          .kind = frame.kind}));
    }
    return profile_intern_location(
        profile, (struct profile_location){code, .source = profile_intern_source(profile, source)});
}

enum code_kind named_frames_kind_of(const char *module)
{
    if (g_str_has_prefix(module, "[kernel") || strstr(module, "/vmlinux") || strstr(module, ".ko"))
        return CODE_KERNEL;
    return g_str_has_suffix(module, ".map") || strstr(module, "/jitted-") ? CODE_JIT : CODE_NATIVE;
}
