// A calendar's bookings and blocked times, as steps give them.

const { fixedOutputs } = require("../fields/outputs");

const sample = {
  id: "5f0e3b8a4c629e47a5d20f6b81c37d1c",
  kind: "booking",
  start: "2027-03-09T10:00:00-06:00",
  end: "2027-03-09T10:30:00-06:00",
  spoken: "Tuesday, March 9 at 10 AM",
  name: "Dana Whitfield",
  phone: "+12025550142",
  email: "dana@example.com",
  notes: "A check-up",
  code: "482913",
};

const outputFields = fixedOutputs(sample, {
  id: "Booking ID",
  spoken: "Spoken Time",
  code: "Confirmation Code",
});

/** @type {InputField} */
const calendarField = {
  key: "calendar",
  label: "Calendar",
  required: true,
  dynamic: "calendars.id.name",
};

module.exports = { calendarField, outputFields, sample };
