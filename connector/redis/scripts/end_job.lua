-- Removes a job that has been performed. Its result is in the record that it worked on.

if call('LREM', '$process_jobs' .. input.process .. ':' .. input.queue, 1, input.id) == 1 then
  call('DEL', '$rq_job' .. input.id)
end
return 1
