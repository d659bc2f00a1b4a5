// Targets that each take one path through confirming and falling back. Each draws one number, "n".
#pragma once

namespace warpdiff {
class Case;
}

namespace warpdiff::test::small {

// These launch the kernel `add_one`.

void correct(Case& t);
void wrong_at_seven(Case& t);
void wrong_only_instrumented(Case& t);
void wrong_only_uninstrumented(Case& t);
void wrong_instrumented_and_in_every_nth_other_run(Case& t);
void keeps_n_in_a_static(Case& t);  // so other cases of its batch overwrite it
void leaks_at_seven(Case& t);
void keeps_a_large_workspace(Case& t);
void is_discarded_before_its_free_at_seven(Case& t);
void allocates_n_kibibytes(Case& t);
void launches_cooperatively_at_seven(Case& t);

// Launches `misbehave`, which does as n says.
enum Misbehaviour { kNothing, kStoresFarAway, kLoadsMisaligned, kFailsAssertion, kSpins, kCountsForever };
void misbehaves(Case& t);

// The same, and then a cooperative launch of `add_one`.
void misbehaves_before_a_cooperative_launch(Case& t);

void loops_n_times(Case& t);   // in `count_up`
void races_at_seven(Case& t);  // with no effect on its result
void uses_a_device_variable(Case& t);

// Whether the running case has launched an instrumented kernel. The tests define it.
bool has_run_instrumented();

}  // namespace warpdiff::test::small
