-- A wrk script (one thread) that checks every answer and finishes every request it starts.
--
-- It sends for a set time, then waits for the requests in flight, and the clock stops at the last
-- answer. A slow server is so credited with all of its work, however long its queue.
local ffi = require("ffi")
ffi.cdef([[
  typedef struct { long seconds; int microseconds; } bench_time;
  int gettimeofday(bench_time *, void *);
  int getpid(void);
  int kill(int, int);
]])
local SIGINT = 2
local FIRST_ORDER = 100000000
local clock = ffi.new("bench_time")

local function now()
  ffi.C.gettimeofday(clock, nil)
  return tonumber(clock.seconds) + clock.microseconds / 1e6
end

local seconds, most, per_call, wanted_status, pattern, started
local templates = {} -- One for each workspace.
local in_flight = {}
local probed = false

-- Globals, because `done` runs in another interpreter and can read nothing else.
sent, good, bad, elapsed, first_fault, latencies = 0, 0, 0, 0, "", {}

function init(args)
  seconds, most, per_call = tonumber(args[1]), tonumber(args[2]), tonumber(args[3])
  wanted_status, pattern = args[4], args[5]
  wrk.headers["Content-Type"] = "application/json"
  wrk.headers["X-Call-Id"] = args[6] .. "-%d"
  -- Both bodies are as long as each other, so the Content-Length holds for every order.
  local sample = '{"order_id": "' .. FIRST_ORDER .. '"}'
  local template = wrk.format("POST", nil, nil, sample):sub(1, -#sample - 1) .. '{"order_id": "%d"}'
  for number = 1, tonumber(args[7]) do
    templates[number] = template:gsub("/w/client%-0/", "/w/client-" .. (number - 1) .. "/", 1)
  end
end

local function sending(time)
  return sent < most and time - started < seconds
end

function request()
  if not probed then -- wrk asks for one request to check its form, and never sends it.
    probed = true
    return templates[1]:format(0, FIRST_ORDER)
  end
  local time = now()
  started = started or time
  if not sending(time) then
    if good + bad == sent then
      ffi.C.kill(ffi.C.getpid(), SIGINT)
    end
    return ""
  end
  local order, call = FIRST_ORDER + sent, math.floor(sent / per_call)
  sent = sent + 1
  in_flight[order] = time
  return templates[call % #templates + 1]:format(call, order)
end

function response(status, headers, body)
  local time = now()
  elapsed = time - started
  local outcome = headers["X-Connector-Status"] or headers["x-connector-status"]
  local match = status == 200 and outcome == wanted_status and body:match(pattern)
  -- Where the pattern captures an order number, it must be one that still awaits its answer.
  local order = match and tonumber(match)
  if not match or (order and not in_flight[order]) then
    bad = bad + 1
    if bad == 1 then
      first_fault = ("%d %s %s"):format(status, outcome or "-", body:sub(1, 200):gsub("%s+", " "))
    end
    return
  end
  good = good + 1
  if order then
    latencies[#latencies + 1] = time - in_flight[order]
    in_flight[order] = nil
  end
end

local worker

function setup(thread)
  worker = thread
end

function done()
  local times = worker:get("latencies")
  table.sort(times)
  local function percentile(share)
    return 1000 * (times[math.ceil(#times * share)] or 0)
  end
  print(("RESULT %d %d %f %f %f %f %s"):format(
    worker:get("sent"), worker:get("good"), worker:get("elapsed"),
    percentile(0.5), percentile(0.99), percentile(1), worker:get("first_fault")
  ))
end
