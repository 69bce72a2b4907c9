/* Where HotSpot keeps what the reader needs. libjvm.so exports tables of its own C++ types, which
 * are searched by name. Names change between versions: of "A::x|B::y" the first that exists counts.
 * A field is also looked for in the base classes. */
#pragma once

#include "attach/reader/hotspot/memory.h"

/* The last column is the first JDK that must have it, or 0 if its users check. */
#define VM_FIELDS(X)                                                                               \
    X(VM_MAJOR_VERSION, "Abstract_VM_Version::_vm_major_version", 8)                               \
    X(VM_SECURITY_VERSION, "Abstract_VM_Version::_vm_security_version", 0)                         \
    X(FLAG_TABLE, "JVMFlag::flags|Flag::flags", 8)                                                 \
    X(FLAG_COUNT, "JVMFlag::numFlags|Flag::numFlags", 8)                                           \
    X(FLAG_NAME, "JVMFlag::_name|Flag::_name", 8)                                                  \
    X(FLAG_VALUE, "JVMFlag::_addr|Flag::_addr", 8)                                                 \
    X(SYMBOL_LENGTH, "Symbol::_length", 8)                                                         \
    X(SYMBOL_BODY, "Symbol::_body", 8)                                                             \
    X(VM_SYMBOLS, "Symbol::_vm_symbols[0]", 21)                                                    \
                                                                                                   \
    X(FIRST_THREAD, "Threads::_thread_list", 0)                                                    \
    X(THREAD_NEXT, "JavaThread::_next", 0)                                                         \
    X(THREAD_COUNT, "Threads::_number_of_threads", 8)                                              \
    X(THREAD_LIST, "ThreadsSMRSupport::_java_thread_list", 17)                                     \
    X(THREAD_LIST_LENGTH, "ThreadsList::_length", 17)                                              \
    X(THREAD_LIST_THREADS, "ThreadsList::_threads", 17)                                            \
    X(THREAD_OBJECT, "JavaThread::_threadObj", 8)                                                  \
    X(THREAD_MOUNTED, "JavaThread::_vthread", 21)                                                  \
    X(THREAD_STATE, "JavaThread::_thread_state", 8)                                                \
    X(THREAD_ANCHOR, "JavaThread::_anchor", 8)                                                     \
    X(THREAD_STACK_BASE, "JavaThread::_stack_base", 8)                                             \
    X(THREAD_STACK_SIZE, "JavaThread::_stack_size", 8)                                             \
    X(THREAD_OS_THREAD, "JavaThread::_osthread", 8)                                                \
    X(THREAD_PENDING_MONITOR, "JavaThread::_current_pending_monitor", 8)                           \
    X(THREAD_WAITING_MONITOR, "JavaThread::_current_waiting_monitor", 8)                           \
    X(THREAD_OWNER_ID, "JavaThread::_monitor_owner_id", 25)                                        \
    X(THREAD_LOCK_STACK, "JavaThread::_lock_stack", 21)                                            \
    X(LOCK_STACK_TOP, "LockStack::_top", 21)                                                       \
    X(LOCK_STACK_BASE, "LockStack::_base[0]", 21)                                                  \
    X(OS_THREAD_ID, "OSThread::_thread_id", 8)                                                     \
    X(ANCHOR_PC, "JavaFrameAnchor::_last_Java_pc", 8)                                              \
    X(ANCHOR_SP, "JavaFrameAnchor::_last_Java_sp", 8)                                              \
    X(ANCHOR_FP, "JavaFrameAnchor::_last_Java_fp", 8)                                              \
    X(CALL_WRAPPER_ANCHOR, "JavaCallWrapper::_anchor", 8)                                          \
    X(MONITOR_OBJECT, "ObjectMonitor::_object", 8)                                                 \
    X(MONITOR_OWNER, "ObjectMonitor::_owner", 8)                                                   \
    X(MONITOR_STACK_LOCKER, "ObjectMonitor::_stack_locker", 0)                                     \
    X(OBJECT_LOCK_OBJECT, "BasicObjectLock::_obj", 8)                                              \
                                                                                                   \
    X(CALL_STUB_RETURN, "StubRoutines::_call_stub_return_address", 8)                              \
    X(INTERPRETER_CODE, "AbstractInterpreter::_code", 8)                                           \
    X(STUB_QUEUE_START, "StubQueue::_stub_buffer", 8)                                              \
    X(STUB_QUEUE_SIZE, "StubQueue::_buffer_limit", 8)                                              \
    X(ONLY_CODE_HEAP, "CodeCache::_heap", 0)                                                       \
    X(CODE_HEAPS, "CodeCache::_heaps", 11)                                                         \
    X(LIST_LENGTH, "GrowableArrayBase::_len|GenericGrowableArray::_len", 11)                       \
    X(LIST_DATA, "GrowableArray<int>::_data", 11)                                                  \
    X(CODE_HEAP_MEMORY, "CodeHeap::_memory", 8)                                                    \
    X(CODE_HEAP_SEGMENTS, "CodeHeap::_segmap", 8)                                                  \
    X(CODE_HEAP_SHIFT, "CodeHeap::_log2_segment_size", 8)                                          \
    X(SPACE_START, "VirtualSpace::_low_boundary", 8)                                               \
    X(SPACE_END, "VirtualSpace::_high_boundary", 8)                                                \
    X(BLOCK_IS_USED, "HeapBlock::Header::_used", 8)                                                \
    X(BLOB_NAME, "CodeBlob::_name", 8)                                                             \
    X(BLOB_SIZE, "CodeBlob::_size", 8)                                                             \
    X(BLOB_FRAME_WORDS, "CodeBlob::_frame_size", 8)                                                \
    X(BLOB_FRAME_COMPLETE, "CodeBlob::_frame_complete_offset", 8)                                  \
    X(BLOB_CODE, "CodeBlob::_code_begin|CodeBlob::_code_offset", 8)                                \
    X(BLOB_MUTABLE_DATA, "CodeBlob::_mutable_data", 0)                                             \
    X(BLOB_RELOCATION_SIZE, "CodeBlob::_relocation_size", 25)                                      \
    X(NMETHOD_METHOD, "nmethod::_method", 8)                                                       \
    X(NMETHOD_ID, "nmethod::_compile_id", 8)                                                       \
    X(NMETHOD_ORIGINAL_PC, "nmethod::_orig_pc_offset", 8)                                          \
    X(NMETHOD_DEOPT,                                                                               \
      "nmethod::_deopt_handler_begin|nmethod::_deopt_handler_offset|nmethod::_deoptimize_offset",  \
      8)                                                                                           \
    X(NMETHOD_DEOPT_HANDLE,                                                                        \
      "nmethod::_deopt_mh_handler_begin|nmethod::_deopt_mh_handler_offset|"                        \
      "nmethod::_deoptimize_mh_offset",                                                            \
      8)                                                                                           \
    X(NMETHOD_IMMUTABLE_DATA, "nmethod::_immutable_data", 25)                                      \
    X(NMETHOD_PCS, "nmethod::_scopes_pcs_offset", 8)                                               \
    X(NMETHOD_PCS_END, "nmethod::_dependencies_offset|nmethod::_scopes_data_offset", 8)            \
    X(NMETHOD_SCOPES, "nmethod::_scopes_data_begin|nmethod::_scopes_data_offset", 8)               \
    X(NMETHOD_METADATA, "nmethod::_metadata_offset|CodeBlob::_mutable_data", 8)                    \
    X(NMETHOD_OOPS, "nmethod::_oops_offset|CodeBlob::_data_offset", 8)                             \
    X(PC_DESC_PC, "PcDesc::_pc_offset", 8)                                                         \
    X(PC_DESC_SCOPE, "PcDesc::_scope_decode_offset", 8)                                            \
                                                                                                   \
    X(METHOD_BODY, "Method::_constMethod", 8)                                                      \
    X(METHOD_ACCESS, "Method::_access_flags", 8)                                                   \
    X(BODY_POOL, "ConstMethod::_constants", 8)                                                     \
    X(BODY_NAME, "ConstMethod::_name_index", 8)                                                    \
    X(BODY_SIGNATURE, "ConstMethod::_signature_index", 8)                                          \
    X(BODY_CODE_SIZE, "ConstMethod::_code_size", 8)                                                \
    X(BODY_FLAGS, "ConstMethod::_flags|ConstMethod::_flags._flags", 8)                             \
    X(POOL_HOLDER, "ConstantPool::_pool_holder", 8)                                                \
    X(POOL_SOURCE_FILE, "ConstantPool::_source_file_name_index", 17)                               \
    X(CLASS_SOURCE_FILE, "InstanceKlass::_source_file_name_index", 0)                              \
    X(CLASS_NAME, "Klass::_name", 8)                                                               \
    X(CLASS_SUPER, "Klass::_super", 8)                                                             \
    X(CLASS_MIRROR, "Klass::_java_mirror", 8)                                                      \
    X(CLASS_SHAPE, "Klass::_layout_helper", 8)                                                     \
    X(CLASS_LOADER_DATA, "InstanceKlass::_class_loader_data", 8)                                   \
    X(CLASS_NEXT, "Klass::_next_link", 11)                                                         \
    X(CLASS_POOL, "InstanceKlass::_constants", 8)                                                  \
    X(CLASS_FIELD_ROWS, "InstanceKlass::_fields", 0)                                               \
    X(CLASS_FIELD_COUNT, "InstanceKlass::_java_fields_count", 0)                                   \
    X(CLASS_FIELD_STREAM, "InstanceKlass::_fieldinfo_stream", 21)                                  \
    X(LOADER_CLASSES, "ClassLoaderData::_klasses", 11)                                             \
    X(ARRAY_DATA, "Array<u1>::_data", 8)                                                           \
    X(MIRROR_CLASS_OFFSET, "java_lang_Class::_klass_offset", 8)                                    \
    X(THREAD_CLASS,                                                                                \
      "vmClasses::_klasses[static_cast<int>(vmClassID::Thread_klass_knum)]|"                       \
      "SystemDictionary::_well_known_klasses[SystemDictionary::Thread_klass_knum]",                \
      8)                                                                                           \
                                                                                                   \
    X(HEAP, "Universe::_collectedHeap", 8)                                                         \
    X(HEAP_COLLECTIONS, "CollectedHeap::_total_collections", 8)                                    \
    X(HEAP_IS_COLLECTING, "CollectedHeap::_is_stw_gc_active|CollectedHeap::_is_gc_active", 8)      \
    X(OOP_BASE,                                                                                    \
      "CompressedOops::_base|CompressedOops::_narrow_oop._base|Universe::_narrow_oop._base", 8)    \
    X(OOP_SHIFT,                                                                                   \
      "CompressedOops::_shift|CompressedOops::_narrow_oop._shift|Universe::_narrow_oop._shift", 8) \
    X(CLASS_BASE,                                                                                  \
      "CompressedKlassPointers::_base|CompressedKlassPointers::_narrow_klass._base|"               \
      "Universe::_narrow_klass._base",                                                             \
      8)                                                                                           \
    X(CLASS_SHIFT,                                                                                 \
      "CompressedKlassPointers::_shift|CompressedKlassPointers::_narrow_klass._shift|"             \
      "Universe::_narrow_klass._shift",                                                            \
      8)

#define VM_TYPES(X)                                                                                \
    X(TYPE_FLAG, "JVMFlag|Flag", 8)                                                                \
    X(TYPE_THREAD, "JavaThread", 8)                                                                \
    X(TYPE_OBJECT_LOCK, "BasicObjectLock", 8)                                                      \
    X(TYPE_BLOCK, "HeapBlock", 8)                                                                  \
    X(TYPE_NMETHOD, "nmethod", 8)                                                                  \
    X(TYPE_PC_DESC, "PcDesc", 8)                                                                   \
    X(TYPE_BODY, "ConstMethod", 8)                                                                 \
    X(TYPE_POOL, "ConstantPool", 8)

#define VM_CONSTANTS(X)                                                                            \
    X(THREAD_IS_NEW, "_thread_new_trans", 8)                                                       \
    X(THREAD_IN_NATIVE, "_thread_in_native", 8)                                                    \
    X(THREAD_IN_JAVA, "_thread_in_Java", 8)                                                        \
    X(THREAD_IS_BLOCKED, "_thread_blocked", 8)                                                     \
    X(LOCATION_OOP, "Location::oop", 8)                                                            \
    X(LOCATION_NARROW_OOP, "Location::narrowoop", 8)                                               \
    X(FIELD_TAG_BITS, "FIELDINFO_TAG_SIZE", 0)                                                     \
    X(FIELD_IS_INITIALISED, "FieldInfo::FieldFlags::_ff_initialized", 21)                          \
    X(FIELD_IS_INJECTED, "FieldInfo::FieldFlags::_ff_injected", 21)                                \
    X(FIELD_IS_GENERIC, "FieldInfo::FieldFlags::_ff_generic", 21)                                  \
    X(FIELD_IS_CONTENDED, "FieldInfo::FieldFlags::_ff_contended", 21)                              \
    X(MARK_CLASS_SHIFT, "markWord::klass_shift", 25)

#define VM_ENUMERATE(id, names, since) id,
typedef enum { VM_FIELDS(VM_ENUMERATE) VM_FIELD_COUNT } VmFieldId;
typedef enum { VM_TYPES(VM_ENUMERATE) VM_TYPE_COUNT } VmTypeId;
typedef enum { VM_CONSTANTS(VM_ENUMERATE) VM_CONSTANT_COUNT } VmConstantId;

typedef struct {
    Address place; /* an offset, or the address of a static field */
    uint8_t size;  /* 0 if this JVM has no such field */
    bool is_signed;
    bool is_handle; /* it points to a reference, instead of being one */
} VmField;

typedef struct {
    unsigned jdk;
    VmField fields[VM_FIELD_COUNT];
    uint64_t sizes[VM_TYPE_COUNT];
    uint64_t constants[VM_CONSTANT_COUNT];
} Layout;

/* The whole tables, for as long as the reader sets itself up. */
typedef struct VmTables VmTables;

VmTables *vm_tables_read(Memory *memory, Address libjvm);
void vm_tables_free(VmTables *tables);
VmField vm_tables_field(const VmTables *tables, const char *names);
uint64_t vm_tables_size(const VmTables *tables, const char *names); /* 0 for no such type */

/* Gives NULL, or the names of something that is missing. */
const char *layout_resolve(Layout *layout, const VmTables *tables, Memory *memory);

static inline uint64_t vm_field_read(Memory *memory, VmField field, Address base) {
    if (!field.size)
        return memory_fail(memory);
    uint64_t value = memory_number(memory, base + field.place, field.size);
    return field.is_signed ? (uint64_t)sign_extend(value, field.size) : value;
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(VmTables, vm_tables_free)
