/* Skips tests labelled `slow` on a machine that may be taken away: `--set acme.spot=true`.
 *
 * It needs no SDK and no C library. The structs are wit/ as the component model lays it out.
 *
 *   zig cc --target=wasm32-freestanding -O2 -s -nostdlib -Wl,--no-entry spot.c -o core.wasm
 *   hwpolicy policy build core.wasm -o spot.wasm
 */
typedef unsigned char u8;
typedef __SIZE_TYPE__ usize;

#define LIST(type) struct { type *items; usize length; }
#define TEXT(literal) (string){literal, sizeof literal - 1}
#define EXPORT(name) __attribute__((export_name(name)))

typedef LIST(const char) string;
typedef LIST(void) any_list;
typedef struct { u8 kind; union { long long integer; string text; }; } value;
typedef struct { string key; value value; } pair;
typedef LIST(pair) pairs;
typedef struct { string id; LIST(string) labels; u8 has_among; any_list among, withheld; pairs more; } context;
typedef struct { string needs; u8 has_context; context context; } test;
typedef struct { u8 outcome; string reason; any_list devices, findings; pairs more; } verdict;
typedef struct { string code, message; u8 has_span; unsigned span[2]; pairs more; } problem;
typedef struct { u8 is_some; struct { u8 is_problem; verdict verdict; } answer; } maybe_answer;
typedef struct { string name, version; any_list handles; pairs more; } about;
typedef struct { u8 is_problem; union { about about; problem problem; }; } configured;
enum { RUN, SKIP };

__attribute__((import_module("hwpolicy:policy/facts@1.0.0"), import_name("machine")))
void machine(pairs *facts);

/* The host allocates each call's arguments here, and all is freed when the call is over. */
static _Alignas(8) u8 arena[8 << 20];
static usize used;

EXPORT("cabi_realloc") void *allocate(void *old, usize old_size, usize align, usize size) {
  used = (used + 7) & ~7u;
  if (old_size || size > sizeof arena - used) __builtin_trap();
  used += size;
  return arena + used - size;
}

EXPORT("cabi_post_hwpolicy:policy/decide@1.0.0#decide") void free_all(void *answers) { used = 0; }

static int equal(string a, string b) {
  for (usize at = 0; at < a.length && a.length == b.length; at++)
    if (a.items[at] != b.items[at]) return 0;
  return a.length == b.length;
}

EXPORT("hwpolicy:policy/plugin@1.0.0#configure") configured *configure(pair *settings, usize count) {
  static configured accepted = {.about = {{"spot", 4}, {"1.0.0", 5}}};
  static configured refused = {.is_problem = 1, .problem = {{"invalid", 7}, {"it has no settings", 18}}};
  return count ? &refused : &accepted;
}

static int is_spot(void) {
  pairs facts;
  machine(&facts);
  for (pair *fact = facts.items; fact < facts.items + facts.length; fact++)
    if (equal(fact->key, TEXT("set.acme.spot"))) return equal(fact->value.text, TEXT("true"));
  return 0;
}

static int is_slow(test *test) {
  for (usize at = 0; test->has_context && at < test->context.labels.length; at++)
    if (equal(test->context.labels.items[at], TEXT("slow"))) return 1;
  return 0;
}

/* Rewrites the answers so far in place: each becomes a skip, or else an abstention. */
EXPORT("hwpolicy:policy/decide@1.0.0#decide")
any_list *decide(test *tests, usize count, maybe_answer *so_far, usize known, pair *options, usize unused) {
  static any_list answers;
  int spot = is_spot();
  for (usize at = 0; at < known; at++) {
    maybe_answer *own = &so_far[at];
    int runs = own->is_some && !own->answer.is_problem && own->answer.verdict.outcome == RUN;
    own->is_some = spot && runs && is_slow(&tests[at]);
    own->answer.verdict = (verdict){SKIP, TEXT("slow tests do not run on spot machines")};
  }
  answers = (any_list){so_far, known};
  return &answers;
}
