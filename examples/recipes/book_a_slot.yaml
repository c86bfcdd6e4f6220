# Find a free slot, then book it, with no Zap and no code. See docs/recipes.md.
# Needs TOOL_SECRET_CALENDAR_URL and TOOL_SECRET_CALENDAR_KEY.
x-calendar: &calendar
  Authorization: "Bearer {secrets.CALENDAR_KEY}"

tools:
  find_slots:
    description: List the free appointment times on a day.
    kind: lookup
    timezone: America/Chicago
    parameters:
      day: {type: date, future: true, description: The day that the caller would like.}
    http:
      url: "{secrets.CALENDAR_URL}/slots"
      headers: *calendar
      query: {from: "{day}", to: "{plus_days(day, 1)}", timeZone: America/Chicago}
      pick: "{free: slots[?available].start}"
    progress_messages:
      before:
        - text: Let me look at the calendar.
    post_call_prompt:
      success: Offer at most three of these times. If there are none, ask for another day.

  book_slot:
    description: Book one of the times that find_slots gave.
    timezone: America/Chicago
    prerequisites: [find_slots]
    parameters:
      start: {type: datetime, future: true}
      name: {description: The caller's name.}
      email: {type: email, required: false}
      phone: {type: phone, default: "{caller}"}
    same_when: [start]
    http:
      url: "{secrets.CALENDAR_URL}/bookings"
      headers: *calendar
      body:
        start: "{utc(start)}"
        attendee:
          name: "{name}"
          contact: {email: "{email}", phone: "{phone}"}
      pick: "{confirmation: booking.code}"
      errors: {409: That time has just been taken.}
    progress_messages:
      success:
        - text: "You're booked for {spoken(start)}."
    post_call_prompt:
      - text: Call find_slots again, and offer another time.
        condition: http_status == 409
