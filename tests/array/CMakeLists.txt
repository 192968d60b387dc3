# One test fills a locale up to its limit.
corbel_job_test(arrays DISTRIBUTED SOURCES array_test.cpp OPTIONS --memory-limit 256M)
