corbel_layer(job SOURCES checker.cpp final_report.cpp gather.cpp job.cpp meter.cpp task_answer.cpp undertaker.cpp
                     profile_answer.cpp whole_profile.cpp
             USES corbel_array corbel_comm corbel_gpu corbel_jit corbel_leakcheck corbel_profile)
