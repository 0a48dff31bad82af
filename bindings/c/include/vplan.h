/* vplan, a loop vectorizer and JIT. docs/c.md is the manual. Generated from bindings/c/src; do not edit. */

#ifndef VPLAN_H
#define VPLAN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Leave to change a float result for the sake of speed.
enum vplan_permission
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  // Sums and products may be reordered. A float reduction needs this to run at full width.
  VPLAN_PERMISSION_REASSOCIATE,
  // A multiply and an add may be fused.
  VPLAN_PERMISSION_CONTRACT,
  // The sign of a zero result may differ.
  VPLAN_PERMISSION_IGNORE_ZERO_SIGN,
  // Results may be approximate, and subnormals may be flushed to zero.
  VPLAN_PERMISSION_APPROXIMATE,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum vplan_permission vplan_permission;
#else
typedef uint32_t vplan_permission;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// The kind of an error.
enum vplan_error_kind
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  // An argument is null, misaligned or no member of its enumeration.
  VPLAN_ERROR_KIND_ARGUMENT,
  // The builder was misused.
  VPLAN_ERROR_KIND_BUILD,
  // No target has that name.
  VPLAN_ERROR_KIND_UNKNOWN_TARGET,
  // It cannot be compiled or run as asked.
  VPLAN_ERROR_KIND_UNSUPPORTED,
  // A call does not fit the function's signature.
  VPLAN_ERROR_KIND_SIGNATURE,
  // A call stopped at an index that is out of its slice's range.
  VPLAN_ERROR_KIND_OUT_OF_BOUNDS,
  // A call stopped at a division by zero.
  VPLAN_ERROR_KIND_DIVISION_BY_ZERO,
  // A call stopped at a result that does not fit: of checked arithmetic, or of the least integer divided by -1.
  VPLAN_ERROR_KIND_OVERFLOW,
  // A call stopped at a requirement that does not hold.
  VPLAN_ERROR_KIND_REQUIREMENT,
  // The interpreter met undefined behaviour.
  VPLAN_ERROR_KIND_UNDEFINED,
  // A fault in vplan.
  VPLAN_ERROR_KIND_INTERNAL,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum vplan_error_kind vplan_error_kind;
#else
typedef uint32_t vplan_error_kind;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// The type of a scalar. `VPLAN_TYPE_BOOL` is C's `bool`.
enum vplan_type
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  VPLAN_TYPE_BOOL,
  VPLAN_TYPE_I8,
  VPLAN_TYPE_I16,
  VPLAN_TYPE_I32,
  VPLAN_TYPE_I64,
  VPLAN_TYPE_U8,
  VPLAN_TYPE_U16,
  VPLAN_TYPE_U32,
  VPLAN_TYPE_U64,
  VPLAN_TYPE_F32,
  VPLAN_TYPE_F64,
  VPLAN_TYPE_POINTER,
  // IEEE's 16-bit float. Its constants are cast from wider ones.
  VPLAN_TYPE_F16,
  // The upper half of a `float`, likewise.
  VPLAN_TYPE_BF16,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum vplan_type vplan_type;
#else
typedef uint32_t vplan_type;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// What runs the iterations that do not fill a vector.
enum vplan_tail
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  VPLAN_TAIL_EPILOGUE,
  VPLAN_TAIL_MASK,
  VPLAN_TAIL_EVL,
  VPLAN_TAIL_OVERLAP,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum vplan_tail vplan_tail;
#else
typedef uint32_t vplan_tail;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// An operation on values of one type. It means what Rust's operator or method of that name does in a release build.
enum vplan_op
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  VPLAN_OP_ADD,
  VPLAN_OP_SUB,
  VPLAN_OP_MUL,
  VPLAN_OP_DIV,
  VPLAN_OP_REM,
  VPLAN_OP_AND,
  VPLAN_OP_OR,
  VPLAN_OP_XOR,
  VPLAN_OP_SHL,
  VPLAN_OP_SHR,
  VPLAN_OP_NEG,
  VPLAN_OP_NOT,
  VPLAN_OP_EQ,
  VPLAN_OP_NE,
  VPLAN_OP_LT,
  VPLAN_OP_LE,
  VPLAN_OP_GT,
  VPLAN_OP_GE,
  VPLAN_OP_SELECT,
  VPLAN_OP_MIN,
  VPLAN_OP_MAX,
  VPLAN_OP_ABS,
  VPLAN_OP_SQRT,
  VPLAN_OP_FLOOR,
  VPLAN_OP_CEIL,
  VPLAN_OP_TRUNC,
  VPLAN_OP_ROUND,
  VPLAN_OP_ROUND_TIES_EVEN,
  VPLAN_OP_COPYSIGN,
  VPLAN_OP_MUL_ADD,
  VPLAN_OP_MIX,
  VPLAN_OP_COUNT_ONES,
  VPLAN_OP_LEADING_ZEROS,
  VPLAN_OP_TRAILING_ZEROS,
  VPLAN_OP_SWAP_BYTES,
  VPLAN_OP_ROTATE_LEFT,
  VPLAN_OP_ROTATE_RIGHT,
  VPLAN_OP_SATURATING_ADD,
  VPLAN_OP_SATURATING_SUB,
  VPLAN_OP_CHECKED_ADD,
  VPLAN_OP_CHECKED_SUB,
  VPLAN_OP_CHECKED_MUL,
  VPLAN_OP_MUL_HIGH,
  VPLAN_OP_EXP,
  VPLAN_OP_EXP2,
  VPLAN_OP_EXP_M1,
  VPLAN_OP_LN,
  VPLAN_OP_LOG2,
  VPLAN_OP_LOG10,
  VPLAN_OP_LN1P,
  VPLAN_OP_POWF,
  VPLAN_OP_CBRT,
  VPLAN_OP_HYPOT,
  VPLAN_OP_SIN,
  VPLAN_OP_COS,
  VPLAN_OP_TAN,
  VPLAN_OP_ASIN,
  VPLAN_OP_ACOS,
  VPLAN_OP_ATAN,
  VPLAN_OP_ATAN2,
  VPLAN_OP_SINH,
  VPLAN_OP_COSH,
  VPLAN_OP_TANH,
  VPLAN_OP_ERF,
  VPLAN_OP_ERFC,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum vplan_op vplan_op;
#else
typedef uint32_t vplan_op;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// Describes one function, a step at a time. No step fails: `vplan_builder_finish` reports the first mistake.
typedef struct vplan_builder vplan_builder;

// An object file or a text. A zero byte follows it.
typedef struct vplan_bytes vplan_bytes;

// Why something failed. A function that can fail returns null or false. If its last parameter is not null, it stores
// there a new error, or null on success.
typedef struct vplan_error vplan_error;

// A scalar function that is ready to compile. Any number of threads may use it at once.
typedef struct vplan_function vplan_function;

// A function as machine code in this process. Any number of threads may call it at once.
typedef struct vplan_kernel vplan_kernel;

// How to compile. Where options are taken, null stands for the defaults. A setter returns whether it was valid.
typedef struct vplan_options vplan_options;

// What became of one loop. It and its strings last as long as the kernel.
typedef struct vplan_remark vplan_remark;

// A scalar that the function computes. It can be used until the end of the block that made it.
typedef struct {
  uint64_t handle;
} vplan_value;

// An argument of a call, or the place for a result: `length` elements at `data`. A scalar is one element, and so a
// pointer is passed by its address.
typedef struct {
  vplan_type element;
  const void *data;
  size_t length;
} vplan_argument;

// Machine code, to be cast to its own type.
typedef void (*vplan_entry)(void);

// Numbers or booleans in memory, with a length. An index out of range stops the call with an error.
typedef struct {
  uint64_t handle;
} vplan_slice;

// A mutable variable. It lives until the end of the block that declares it.
typedef struct {
  uint64_t handle;
} vplan_variable;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Starts a function whose symbol is `name`.
vplan_builder *vplan_builder_new(const char *name);

// Frees the builder, and gives the function or the first mistake in it.
vplan_function *vplan_builder_finish(vplan_builder *builder, vplan_error **error);

// Frees a builder that will not be finished.
void vplan_builder_free(vplan_builder *builder);

// Gives `tag` to the steps that follow, for errors and remarks to carry back. Until this is called, a step's tag is
// its number among the calls on the builder, from 1.
void vplan_set_tag(vplan_builder *builder, uint64_t tag);

// `if (condition) {`
void vplan_begin_if(vplan_builder *builder, vplan_value condition);

// `} else {`
void vplan_begin_else(vplan_builder *builder);

// `for (i = start; i < end; i++) {`, over integers of one type. Gives `i`.
vplan_value vplan_begin_for(vplan_builder *builder, vplan_value start, vplan_value end);

// `for (;;) {`
void vplan_begin_loop(vplan_builder *builder);

// Grants a permission to the float operations up to `vplan_end`. Their values can still be used after it.
void vplan_begin_allow(vplan_builder *builder, vplan_permission permission);

// `}`
void vplan_end(vplan_builder *builder);

// Leaves the innermost loop.
void vplan_break(vplan_builder *builder);

// Goes on to the next iteration of the innermost loop.
void vplan_continue(vplan_builder *builder);

// Tells the planner how many iterations the innermost loop usually runs.
void vplan_expect_iterations(vplan_builder *builder, uint32_t count);

// Stops the call unless `condition` holds, with an error that has this message.
void vplan_require(vplan_builder *builder, vplan_value condition, const char *message);

// Returns `count` values, which may be none. Every return must give the same types.
void vplan_return(vplan_builder *builder, const vplan_value *values, size_t count);

// What kind of thing went wrong.
vplan_error_kind vplan_error_get_kind(const vplan_error *error);

// The cause, as a sentence that lasts as long as the error.
const char *vplan_error_message(const vplan_error *error);

// Stores the tag of the step at fault, and returns whether there is one.
bool vplan_error_tag(const vplan_error *error, uint64_t *tag);

// Frees an error. Each function that frees also takes null.
void vplan_error_free(vplan_error *error);

// A relocatable ELF object. There a slice is an address and then a length, and a failed check is an illegal instruction.
vplan_bytes *vplan_function_compile(const vplan_function *function,
                                    const vplan_options *options,
                                    vplan_error **error);

// The machine code, as assembly.
vplan_bytes *vplan_function_disassemble(const vplan_function *function,
                                        const vplan_options *options,
                                        vplan_error **error);

// The scalar code, as text.
vplan_bytes *vplan_function_print(const vplan_function *function, vplan_error **error);

// Frees a function. Its kernels last.
void vplan_function_free(vplan_function *function);

// The first byte.
const char *vplan_bytes_data(const vplan_bytes *bytes);

// The number of bytes, without the zero that follows them.
size_t vplan_bytes_size(const vplan_bytes *bytes);

// Frees bytes.
void vplan_bytes_free(vplan_bytes *bytes);

// Vectorizes a function, and compiles it for calling.
vplan_kernel *vplan_function_jit(const vplan_function *function, const vplan_options *options, vplan_error **error);

// Calls a kernel, after checking the arguments and the places for results against its signature. If a check in the
// code fails, the slices hold just what the scalar code had stored by then.
bool vplan_kernel_call(const vplan_kernel *kernel,
                       const vplan_argument *arguments,
                       size_t argument_count,
                       const vplan_argument *results,
                       size_t result_count,
                       vplan_error **error);

// The entry point, for where even the check of the signature is too slow. A slice is an address and then a length.
// Several results are stored, 8 bytes apart, at an address that follows the arguments. After a failed check it returns
// early and says nothing. It is null if the kernel is interpreted.
vplan_entry vplan_kernel_entry(const vplan_kernel *kernel);

// Why calls run in the interpreter, or null if they do not.
const char *vplan_kernel_fallback(const vplan_kernel *kernel);

// Frees a kernel, with its code and its remarks.
void vplan_kernel_free(vplan_kernel *kernel);

// The defaults: the cheapest plan for this machine.
vplan_options *vplan_options_new(void);

// Frees options.
void vplan_options_free(vplan_options *options);

// Compiles for the CPU that LLVM calls `name`.
bool vplan_options_set_target(vplan_options *options, const char *name, vplan_error **error);

// Forces the way to run the iterations that do not fill a vector.
bool vplan_options_set_tail(vplan_options *options, vplan_tail tail);

// Forces the lanes in a vector.
bool vplan_options_set_vf(vplan_options *options, uint32_t lanes);

// Forces the vectors in one iteration.
bool vplan_options_set_uf(vplan_options *options, uint32_t parts);

// Whether to take the cheapest vector plan even where scalar code is cheaper.
bool vplan_options_set_force(vplan_options *options, bool force);

// Whether to vectorize at all.
bool vplan_options_set_vectorize(vplan_options *options, bool vectorize);

// Whether a search may read past its array, within a page that the scalar code reads.
bool vplan_options_set_read_past_exit(vplan_options *options, bool allowed);

// Whether remarks hold their plans.
bool vplan_options_set_explain(vplan_options *options, bool explain);

// The remark at `index`, or null if there are no more.
const vplan_remark *vplan_kernel_remark(const vplan_kernel *kernel, size_t index);

// The remark as a sentence.
const char *vplan_remark_text(const vplan_remark *remark);

// Stores the tag of the loop, and returns whether there is one.
bool vplan_remark_tag(const vplan_remark *remark, uint64_t *tag);

// The lanes in a vector of the main loop, or 0 if the loop stays scalar.
uint32_t vplan_remark_vf(const vplan_remark *remark);

// The vectors in an iteration of the main loop, or 0 if the loop stays scalar.
uint32_t vplan_remark_uf(const vplan_remark *remark);

// A stable name for why the loop stays scalar, such as "float-order", or null if it does not.
const char *vplan_remark_declined(const vplan_remark *remark);

// Stores the tag of the step that keeps the loop scalar, and returns whether there is one.
bool vplan_remark_blocker(const vplan_remark *remark, uint64_t *tag);

// The plan of the main loop. It is null unless the loop is vectorized and the options said to explain.
const char *vplan_remark_plan(const vplan_remark *remark);

// Declares the next parameter, a scalar.
vplan_value vplan_parameter(vplan_builder *builder, const char *name, vplan_type ty);

// Declares the next parameter, a slice that is only read.
vplan_slice vplan_slice_parameter(vplan_builder *builder, const char *name, vplan_type element);

// Declares the next parameter, a slice that may be written, and so overlaps no other.
vplan_slice vplan_mutable_slice_parameter(vplan_builder *builder, const char *name, vplan_type element);

// A constant integer or boolean, which must fit its type. A `uint64_t` is given by its bits.
vplan_value vplan_int(vplan_builder *builder, vplan_type ty, int64_t value);

// A constant float, rounded to its type.
vplan_value vplan_float(vplan_builder *builder, vplan_type ty, double value);

// An operation of one operand.
vplan_value vplan_unary(vplan_builder *builder, vplan_op op, vplan_value x);

// An operation of two operands, which have one type.
vplan_value vplan_binary(vplan_builder *builder, vplan_op op, vplan_value x, vplan_value y);

// `x ? y : z` with both computed, `x * y + z` rounded once, or the mix of `x` and `y` by `z`.
vplan_value vplan_ternary(vplan_builder *builder, vplan_op op, vplan_value x, vplan_value y, vplan_value z);

// A conversion: integers are cut or extended, and a float saturates into an integer.
vplan_value vplan_cast(vplan_builder *builder, vplan_value x, vplan_type to);

// The same bits as another number of the same width.
vplan_value vplan_reinterpret(vplan_builder *builder, vplan_value x, vplan_type to);

// Declares a variable, with the type of its first value.
vplan_variable vplan_declare(vplan_builder *builder, const char *name, vplan_value first);

// The value of a variable at this point.
vplan_value vplan_read(vplan_builder *builder, vplan_variable variable);

// `variable = value`.
void vplan_assign(vplan_builder *builder, vplan_variable variable, vplan_value value);

// The number of elements, a `uint64_t`.
vplan_value vplan_length(vplan_builder *builder, vplan_slice slice);

// `slice[index]`, for an index of any integer type.
vplan_value vplan_get(vplan_builder *builder, vplan_slice slice, vplan_value index);

// The little-endian number whose bytes start at `bytes[index]`, however that is aligned.
vplan_value vplan_get_unaligned(vplan_builder *builder, vplan_slice bytes, vplan_value index, vplan_type ty);

// `slice[index] = value`.
void vplan_set(vplan_builder *builder, vplan_slice slice, vplan_value index, vplan_value value);

// The first `count` elements. An index that counts up to `count` then needs no check.
vplan_slice vplan_take(vplan_builder *builder, vplan_slice slice, vplan_value count);

// All but the first `count` elements.
vplan_slice vplan_skip(vplan_builder *builder, vplan_slice slice, vplan_value count);

// `(element *)address + count`, within one allocation.
vplan_value vplan_offset(vplan_builder *builder, vplan_value address, vplan_type element, vplan_value count);

// `((element *)address)[index]`, which nothing checks. Pointers may overlap each other, but not a slice.
vplan_value vplan_load(vplan_builder *builder, vplan_value address, vplan_type element, vplan_value index);

// `((element *)address)[index] = value`, which nothing checks.
void vplan_store(vplan_builder *builder, vplan_value address, vplan_type element, vplan_value index, vplan_value value);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* VPLAN_H */
