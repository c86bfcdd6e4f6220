-- Has a job queued at a time, or without `at` takes it off the schedule.
-- Invariant: however often this is asked for, the job has one time.
if input.at then
  schedule(input.job, input.at)
else
  unschedule(input.job)
end
return 1
