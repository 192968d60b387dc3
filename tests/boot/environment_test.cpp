// Launchers that cannot wire a job up, and ranks that are already taken.
#include "rt/boot/environment.hpp"

#include <gmock/gmock.h>

#include <cstdlib>
#include <map>

#include "rt/base/error.hpp"
#include "rt/boot/membership.hpp"

namespace corbel::rt::boot {
namespace {

using testing::HasSubstr;

// The size of the job that a process with these variables joins, or why it cannot.
std::string joining_with(const std::map<const char*, const char*>& variables, bool is_descendant = false) {
  for (const auto& [name, value] : variables) ::setenv(name, value, 1);
  if (is_descendant) claim_rank();
  std::string result;
  try {
    result = std::to_string(membership().who().locales);
  } catch (const failure& caught) {
    result = caught.what();
  }
  for (const auto& [name, value] : variables) ::unsetenv(name);
  ::unsetenv(claim_variable);
  return result;
}

TEST(environment, several_tasks_without_pmix_are_refused) {
  EXPECT_THAT(joining_with({{"SLURM_STEP_NUM_TASKS", "4"}}), HasSubstr("--mpi=pmix"));
  EXPECT_THAT(joining_with({{"PMI_SIZE", "2"}}), HasSubstr("2 processes without PMIx"));
  EXPECT_THAT(joining_with({{"MV2_COMM_WORLD_SIZE", "2"}}), HasSubstr("MVAPICH"));
  EXPECT_THAT(
      joining_with({{"PMI_SIZE", "8"}, {"MPI_LOCALNRANKS", "4"}, {"PMIX_NAMESPACE", "srun"}, {"PMIX_RANK", "0"}}),
      HasSubstr("8 processes without PMIx"));
}

TEST(environment, a_single_task_or_a_batch_script_is_a_job_of_one) {
  EXPECT_EQ(joining_with({{"SLURM_STEP_NUM_TASKS", "1"}}), "1");
  EXPECT_EQ(joining_with({{"SLURM_JOB_ID", "7"}, {"SLURM_NTASKS", "64"}, {"SLURM_PROCID", "0"}}), "1");
}

TEST(environment, a_descendant_does_not_take_its_ancestors_rank) {
  EXPECT_EQ(joining_with({{"PMIX_NAMESPACE", "job"}, {"PMIX_RANK", "3"}}, true), "1");
  EXPECT_EQ(joining_with({{"SLURM_STEP_NUM_TASKS", "4"}}, true), "1");
}

TEST(environment, a_launcher_that_a_locale_starts_gives_new_ranks) {
  ::setenv("PMIX_NAMESPACE", "outer", 1);
  EXPECT_TRUE(claim_rank());
  EXPECT_FALSE(claim_rank());
  ::setenv("PMIX_NAMESPACE", "inner", 1);
  EXPECT_TRUE(claim_rank());
  ::unsetenv("PMIX_NAMESPACE");
  ::unsetenv(claim_variable);
}

}  // namespace
}  // namespace corbel::rt::boot
