/* Where the fields that we read lie in one build of HotSpot. */
#pragma once

#include "runtime/hotspot/vm/tables.h"

/*
 * Up to JDK 22 a compiled method holds its tables (EMBEDDED); later it points at them (DETACHED).
 * From 25 on its relocations and metadata lie outside it too (MUTABLE).
 * Stacks need the fields of one form and those marked NEEDED. OPTIONAL ones only add detail.
 * A field that has moved lists its names with a bar between them. A place in a blob is an address
 * in some versions and an offset in others, which its size tells apart.
 */
// clang-format off
#define HOTSPOT_FIELDS(FIELD) \
    FIELD(NEEDED,   version,              "Abstract_VM_Version::_vm_major_version") \
    FIELD(NEEDED,   call_stub_return,     "StubRoutines::_call_stub_return_address") \
    FIELD(NEEDED,   heaps,                "CodeCache::_heaps|CodeCache::_heap") \
    FIELD(OPTIONAL, only_heap,            "CodeCache::_heap") \
    FIELD(NEEDED,   array_length,         "GrowableArrayBase::_len|GenericGrowableArray::_len") \
    FIELD(NEEDED,   array_data,           "GrowableArray<int>::_data") \
    FIELD(NEEDED,   heap_memory,          "CodeHeap::_memory") \
    FIELD(NEEDED,   heap_segment_map,     "CodeHeap::_segmap") \
    FIELD(NEEDED,   heap_segment_shift,   "CodeHeap::_log2_segment_size") \
    FIELD(NEEDED,   space_start,          "VirtualSpace::_low") \
    FIELD(NEEDED,   space_end,            "VirtualSpace::_high") \
    FIELD(NEEDED,   space_limit,          "VirtualSpace::_high_boundary") \
    FIELD(NEEDED,   block_is_used,        "HeapBlock::Header::_used") \
    FIELD(NEEDED,   blob_name,            "CodeBlob::_name") \
    FIELD(NEEDED,   blob_size,            "CodeBlob::_size") \
    FIELD(NEEDED,   blob_header_size,     "CodeBlob::_header_size") \
    FIELD(NEEDED,   blob_frame_size,      "CodeBlob::_frame_size") \
    FIELD(NEEDED,   blob_frame_complete,  "CodeBlob::_frame_complete_offset") \
    FIELD(NEEDED,   blob_content,         "CodeBlob::_content_offset|CodeBlob::_content_begin") \
    FIELD(NEEDED,   blob_code,            "CodeBlob::_code_offset|CodeBlob::_code_begin") \
    FIELD(NEEDED,   blob_code_end,        "CodeBlob::_code_end|CodeBlob::_data_offset") \
    FIELD(OPTIONAL, blob_data_end,        "CodeBlob::_data_end") \
    FIELD(DETACHED, blob_relocation_size, "CodeBlob::_relocation_size") \
    FIELD(MUTABLE,  blob_mutable_data,    "CodeBlob::_mutable_data") \
    FIELD(MUTABLE,  blob_mutable_size,    "CodeBlob::_mutable_data_size") \
    FIELD(NEEDED,   nmethod_method,       "nmethod::_method|CompiledMethod::_method") \
    FIELD(NEEDED,   nmethod_compile_id,   "nmethod::_compile_id") \
    FIELD(NEEDED,   nmethod_level,        "nmethod::_comp_level") \
    FIELD(NEEDED,   nmethod_state,        "nmethod::_state") \
    FIELD(NEEDED,   nmethod_entry_bci,    "nmethod::_entry_bci") \
    FIELD(OPTIONAL, nmethod_osr_entry,    "nmethod::_osr_entry_point") \
    FIELD(OPTIONAL, nmethod_stubs,        "nmethod::_stub_offset") \
    FIELD(OPTIONAL, nmethod_exceptions,   "nmethod::_exception_offset") \
    FIELD(NEEDED,   nmethod_original_pc,  "nmethod::_orig_pc_offset") \
    FIELD(NEEDED,   nmethod_pc_descs,     "nmethod::_scopes_pcs_offset") \
    FIELD(NEEDED,   nmethod_handlers,     "nmethod::_handler_table_offset") \
    FIELD(NEEDED,   nmethod_null_checks,  "nmethod::_nul_chk_table_offset") \
    FIELD(NEEDED,   nmethod_entry,        "nmethod::_verified_entry_offset|nmethod::_verified_entry_point") \
    FIELD(NEEDED,   nmethod_scopes,       "nmethod::_scopes_data_offset|CompiledMethod::_scopes_data_begin") \
    FIELD(NEEDED,   nmethod_deopt,        "nmethod::_deopt_handler_entry_offset|nmethod::_deopt_handler_offset|CompiledMethod::_deopt_handler_begin|nmethod::_deoptimize_offset") \
    FIELD(OPTIONAL, nmethod_handle_deopt, "nmethod::_deopt_mh_handler_offset|CompiledMethod::_deopt_mh_handler_begin|nmethod::_deoptimize_mh_offset") \
    FIELD(EMBEDDED, nmethod_oops,         "nmethod::_oops_offset") \
    FIELD(EMBEDDED, nmethod_metadata,     "nmethod::_metadata_offset") \
    FIELD(EMBEDDED, nmethod_dependencies, "nmethod::_dependencies_offset") \
    FIELD(EMBEDDED, nmethod_end,          "nmethod::_nmethod_end_offset") \
    FIELD(DETACHED, nmethod_tables,       "nmethod::_immutable_data") \
    FIELD(DETACHED, nmethod_tables_size,  "nmethod::_immutable_data_size") \
    FIELD(NEEDED,   pc_desc_offset,       "PcDesc::_pc_offset") \
    FIELD(NEEDED,   pc_desc_scope,        "PcDesc::_scope_decode_offset") \
    FIELD(NEEDED,   interpreter_queue,    "AbstractInterpreter::_code") \
    FIELD(NEEDED,   queue_buffer,         "StubQueue::_stub_buffer") \
    FIELD(NEEDED,   queue_end,            "StubQueue::_queue_end") \
    FIELD(NEEDED,   codelet_size,         "InterpreterCodelet::_size") \
    FIELD(NEEDED,   codelet_description,  "InterpreterCodelet::_description") \
    FIELD(NEEDED,   method_body,          "Method::_constMethod") \
    FIELD(NEEDED,   body_pool,            "ConstMethod::_constants") \
    FIELD(NEEDED,   body_words,           "ConstMethod::_constMethod_size") \
    FIELD(NEEDED,   body_flags,           "ConstMethod::_flags._flags|ConstMethod::_flags") \
    FIELD(NEEDED,   body_bytecode_size,   "ConstMethod::_code_size") \
    FIELD(NEEDED,   body_name,            "ConstMethod::_name_index") \
    FIELD(NEEDED,   body_signature,       "ConstMethod::_signature_index") \
    FIELD(NEEDED,   pool_class,           "ConstantPool::_pool_holder") \
    FIELD(NEEDED,   pool_length,          "ConstantPool::_length") \
    FIELD(OPTIONAL, pool_source_file,     "ConstantPool::_source_file_name_index") \
    FIELD(OPTIONAL, class_source_file,    "InstanceKlass::_source_file_name_index") \
    FIELD(NEEDED,   class_name,           "Klass::_name") \
    FIELD(NEEDED,   class_pool,           "InstanceKlass::_constants") \
    FIELD(NEEDED,   symbol_length,        "Symbol::_length") \
    FIELD(NEEDED,   symbol_text,          "Symbol::_body") \
    FIELD(OPTIONAL, method_access,        "Method::_access_flags") \
    FIELD(OPTIONAL, method_flags,         "Method::_flags") \
    FIELD(OPTIONAL, method_intrinsic,     "Method::_intrinsic_id") \
    FIELD(OPTIONAL, profile_method,       "MethodData::_method") \
    FIELD(OPTIONAL, flags,                "JVMFlag::flags|Flag::flags") \
    FIELD(OPTIONAL, flag_count,           "JVMFlag::numFlags|Flag::numFlags") \
    FIELD(OPTIONAL, flag_name,            "JVMFlag::_name|Flag::_name") \
    FIELD(OPTIONAL, flag_value,           "JVMFlag::_addr|Flag::_addr") \
    FIELD(OPTIONAL, flag_origin,          "JVMFlag::_flags|Flag::_flags") \
    FIELD(OPTIONAL, counters_start,       "PerfMemory::_start") \
    FIELD(OPTIONAL, counters_end,         "PerfMemory::_top") \
    FIELD(OPTIONAL, counters_first,       "PerfDataPrologue::entry_offset") \
    FIELD(OPTIONAL, counter_size,         "PerfDataEntry::entry_length") \
    FIELD(OPTIONAL, counter_name,         "PerfDataEntry::name_offset") \
    FIELD(OPTIONAL, counter_value,        "PerfDataEntry::data_offset") \
    FIELD(OPTIONAL, collector,            "Universe::_collectedHeap") \
    FIELD(OPTIONAL, collections,          "CollectedHeap::_total_collections") \
    FIELD(OPTIONAL, may_redefine,         "JvmtiExport::_can_hotswap_or_post_breakpoint") \
    FIELD(OPTIONAL, class_loader_data,    "Klass::_class_loader_data") \
    FIELD(OPTIONAL, loader_handle,        "ClassLoaderData::_class_loader") \
    FIELD(OPTIONAL, loader_is_single,     "ClassLoaderData::_has_class_mirror_holder|ClassLoaderData::_is_unsafe_anonymous|ClassLoaderData::_is_anonymous") \
    FIELD(OPTIONAL, threads,              "ThreadsSMRSupport::_java_thread_list") \
    FIELD(OPTIONAL, threads_length,       "ThreadsList::_length") \
    FIELD(OPTIONAL, threads_data,         "ThreadsList::_threads") \
    FIELD(OPTIONAL, first_thread,         "Threads::_thread_list") \
    FIELD(OPTIONAL, next_thread,          "JavaThread::_next") \
    FIELD(OPTIONAL, thread_object,        "JavaThread::_threadObj") \
    FIELD(OPTIONAL, thread_os,            "JavaThread::_osthread|Thread::_osthread") \
    FIELD(OPTIONAL, thread_id,            "OSThread::_thread_id") \
    FIELD(OPTIONAL, thread_anchor,        "JavaThread::_anchor") \
    FIELD(OPTIONAL, anchor_sp,            "JavaFrameAnchor::_last_Java_sp") \
    FIELD(OPTIONAL, anchor_pc,            "JavaFrameAnchor::_last_Java_pc") \
    FIELD(OPTIONAL, anchor_fp,            "JavaFrameAnchor::_last_Java_fp") \
    FIELD(OPTIONAL, thread_state,         "JavaThread::_thread_state") \
    FIELD(OPTIONAL, thread_stack_base,    "JavaThread::_stack_base|Thread::_stack_base") \
    FIELD(OPTIONAL, thread_stack_size,    "JavaThread::_stack_size|Thread::_stack_size") \
    FIELD(OPTIONAL, thread_mounted,       "JavaThread::_vthread") \
    FIELD(OPTIONAL, thread_monitor,       "JavaThread::_current_pending_monitor|Thread::_current_pending_monitor") \
    FIELD(OPTIONAL, thread_owner_id,      "JavaThread::_monitor_owner_id") \
    FIELD(OPTIONAL, thread_locks,         "JavaThread::_lock_stack") \
    FIELD(OPTIONAL, locks_top,            "LockStack::_top") \
    FIELD(OPTIONAL, locks_first,          "LockStack::_base[0]") \
    FIELD(OPTIONAL, monitor_object,       "ObjectMonitor::_object") \
    FIELD(OPTIONAL, monitor_owner,        "ObjectMonitor::_owner") \
    FIELD(OPTIONAL, monitor_locker,       "ObjectMonitor::_stack_locker") \
    FIELD(OPTIONAL, oop_base,             "CompressedOops::_base|CompressedOops::_narrow_oop._base|Universe::_narrow_oop._base") \
    FIELD(OPTIONAL, oop_shift,            "CompressedOops::_shift|CompressedOops::_narrow_oop._shift|Universe::_narrow_oop._shift") \
    FIELD(OPTIONAL, narrow_class_base,    "CompressedKlassPointers::_base|CompressedKlassPointers::_narrow_klass._base|Universe::_narrow_klass._base") \
    FIELD(OPTIONAL, narrow_class_shift,   "CompressedKlassPointers::_shift|CompressedKlassPointers::_narrow_klass._shift|Universe::_narrow_klass._shift") \
    FIELD(OPTIONAL, mirror_class,         "java_lang_Class::_klass_offset") \
    FIELD(OPTIONAL, class_shape,          "Klass::_layout_helper") \
    FIELD(OPTIONAL, class_super,          "Klass::_super") \
    FIELD(OPTIONAL, class_field_array,    "InstanceKlass::_fields") \
    FIELD(OPTIONAL, class_field_count,    "InstanceKlass::_java_fields_count") \
    FIELD(OPTIONAL, class_field_stream,   "InstanceKlass::_fieldinfo_stream") \
    FIELD(OPTIONAL, thread_class,         "vmClasses::_klasses[static_cast<int>(vmClassID::Thread_klass_knum)]|SystemDictionary::_well_known_klasses[SystemDictionary::Thread_klass_knum]") \
    FIELD(OPTIONAL, string_class,         "vmClasses::_klasses[static_cast<int>(vmClassID::String_klass_knum)]|SystemDictionary::_well_known_klasses[SystemDictionary::String_klass_knum]")
// clang-format on

enum {
    HOTSPOT_MAX_STRUCT = 512, /* no size below is greater */
    HOTSPOT_TRAP_REASONS = 64,
    HOTSPOT_TRAP_ACTIONS = 8
};

struct hotspot_layout {
#define DECLARE(need, member, names) struct hotspot_field member;
    HOTSPOT_FIELDS(DECLARE)
#undef DECLARE

    bool is_detached;
    struct {
        uint32_t block, nmethod, pc_desc, codelet, body, pool, flag;
    } size_of;

    /* An uncommon trap's request is the complement of a number that holds these two. */
    const char *trap_reasons[HOTSPOT_TRAP_REASONS], *trap_actions[HOTSPOT_TRAP_ACTIONS];
    uint8_t trap_action_bits, trap_reason_bits;
};

/* Returns NULL, or the name of something that stacks need and the tables lack. */
const char *hotspot_layout_init(struct hotspot_layout *layout, const struct hotspot_tables *tables);
