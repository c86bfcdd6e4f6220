recipe:
  service: GoHighLevel
  title: Book, move and cancel
  summary: Callers hear the free times of one calendar, book one, and move or cancel their own.
  name: ghl
  before:
    - In the sub-account's settings, make a Private Integration with the scopes `contacts.readonly`, `contacts.write`, `calendars.readonly` and `calendars/events.write`.
    - In its settings for duplicate contacts, have it match by phone.
  questions:
    token: {label: Private Integration token, type: secret}
    location:
      label: Sub-account
      help: Its location ID, or the address of any of its pages.
      example: https://app.gohighlevel.com/v2/location/abc123/dashboard
      pattern: '(?:\S*/location/)?([\w-]+)(?:/\S*)?'
    calendar:
      label: Calendar
      help: Its ID, or its permanent link.
      example: https://api.leadconnectorhq.com/widget/booking/abc123
      pattern: '(?:\S*/booking/)?([\w-]+)'
    timezone:
      label: Time zone
      type: timezone
      help: It must be the sub-account's own, since GoHighLevel lists appointments without one.
    address: {label: API address, type: url, default: "https://services.leadconnectorhq.com", advanced: true}
  next:
    - Try `$name_find_slots`, to see that it gives the times that you expect.
    - Give your agent `$name_find_slots`, `$name_book`, `$name_my_bookings`, `$name_move` and `$name_cancel`.
  limits:
    - A caller can hear, move and cancel only the appointments of the contact whose number they ring from. With no number, as on FlowbotAI, they can only book.
    - A caller's number can be forged, so these tools reveal only times.
    - If GoHighLevel's answer to a change is lost, the run is unknown and nothing is sent again. A new appointment has the run's id in its description.
  checked:
    - Tests check every request, and every reply that it describes, against GoHighLevel's published spec.
  inferred:
    - The reply to the search for a contact, which the spec leaves out, and the words for a time that is taken.
    - That a contact's appointments are listed in the sub-account's time zone, and that the status `new` means unconfirmed.

connections:
  $name:
    url: "{answers.address}"
    headers: {Version: "2021-07-28"}
    auth: {type: bearer, token: "{answers.token}"}
    test: "/contacts/search/duplicate?locationId={answers.location}&number=%2B12025550100"

tools:
  $name_find_slots:
    description: List the free appointment times on a day, or on the next day that has any.
    kind: lookup
    timezone: "{answers.timezone}"
    parameters:
      day: {type: date, future: true, required: false, description: The day that the caller would like.}
    steps:
      - id: free
        tool: $name_free_times
        with: {day: "{day or today}", days: 14}
    reply: {free_times: "{free.first_day}"}
    progress_messages:
      before: [Let me look at the calendar.]
    post_call_prompt:
      success: >-
        Offer at most three of these times, and say their day, which may be a later one than was
        asked for. If there are none, the next two weeks are full.

  $name_book:
    description: Book one of the free times that $name_find_slots gave.
    timezone: "{answers.timezone}"
    parameters:
      start: {type: datetime, future: true}
      name: {description: The caller's name., max: 200}
      phone: {type: phone, default: "{caller}", description: The number to book under.}
    same_when: [start]
    lock: "$name {utc(start)}"
    steps:
      # After a lost answer, the time may be taken by this very caller.
      - id: mine
        if: caller and phone == caller
        optional: true
        tool: $name_own_bookings
      - if: where(mine.bookings, 'start', start)
        fail: "The caller already has a booking for {spoken(start)}, so no second one was made."
      - id: free
        tool: $name_free_times
        with: {day: "{cut(start, 10)}"}
      - id: known
        tool: $name_find_contact
        with: {phone: "{phone}"}
      - if: start not in free.times
        fail: "{spoken(start)} is not free. Look for free times again, and offer others."
      # Only for a new number, so that no caller can rename a contact.
      - id: added
        if: not known.contacts
        tool: $name_add_contact
        with: {phone: "{phone}", name: "{name}"}
      - id: booking
        http:
          connection: $name
          url: /calendars/events/appointments
          headers: &calendars {Version: "2021-04-15"}
          body:
            calendarId: "{answers.calendar}"
            locationId: "{answers.location}"
            contactId: "{known.contacts[0].id or added.id}"
            startTime: "{start}"
            description: "Booked by phone for {escape(name)}. Voice Connector run {run_id}."
          pick: &made "id && {status: appointmentStatus || 'confirmed'} || null"
          errors: &taken
            no longer available: That time has just been taken. Look for free times again, and offer others.
    reply: {start: "{start}", confirmed: "{not booking or booking.status != 'new'}"}
    progress_messages:
      success:
        - {text: "You're booked for {spoken(start)}.", condition: result.confirmed}
        - text: "I've asked for {spoken(start)}. The team still has to confirm it."
          condition: not result.confirmed

  $name_my_bookings:
    description: List the times of the caller's coming appointments.
    kind: lookup
    timezone: "{answers.timezone}"
    steps:
      - {id: mine, tool: $name_own_bookings}
    reply: {booked_for: "{spoken(each(mine.bookings, 'start'), 'and') if mine.bookings else 'nothing'}"}

  $name_move:
    description: Move one of the caller's appointments to a free time.
    timezone: "{answers.timezone}"
    parameters:
      start: {type: datetime, description: When the appointment is now.}
      new_start: {type: datetime, future: true, description: The free time to move it to.}
    confirm: true
    lock: "$name {utc(new_start)}"
    steps:
      - {id: mine, tool: $name_own_bookings}
      - id: free
        tool: $name_free_times
        with: {day: "{cut(new_start, 10)}"}
      - &is_theirs
        if: not where(mine.bookings, 'start', start)
        fail: "There is no booking for {spoken(start)} under the number that the caller rings from."
      - if: new_start not in free.times
        fail: "{spoken(new_start)} is not free, so the appointment stays where it is. Offer other times."
      - id: booking
        http:
          connection: $name
          method: PUT
          url: "/calendars/events/appointments/{where(mine.bookings, 'start', start)[0].id}"
          headers: *calendars
          body:
            startTime: "{new_start}"
            endTime: >-
              {plus_minutes(new_start,
              (epoch(where(mine.bookings, 'start', start)[0].end) - epoch(start)) // 60)}
          pick: *made
          errors: *taken
    reply: {start: "{new_start}", confirmed: "{not booking or booking.status != 'new'}"}
    progress_messages:
      success:
        - {text: "It's moved to {spoken(new_start)}.", condition: result.confirmed}
        - text: "I've asked for {spoken(new_start)}. The team still has to confirm it."
          condition: not result.confirmed

  $name_cancel:
    description: Cancel one of the caller's appointments.
    timezone: "{answers.timezone}"
    parameters:
      start: {type: datetime, description: When the appointment is.}
    confirm: true
    steps:
      - {id: mine, tool: $name_own_bookings}
      - *is_theirs
      - id: cancellation
        http:
          connection: $name
          method: PUT
          url: "/calendars/events/appointments/{where(mine.bookings, 'start', start)[0].id}"
          headers: *calendars
          body: {appointmentStatus: cancelled}
          pick: id
    reply: {cancelled: "{start}"}
    progress_messages:
      success: ["Your appointment on {spoken(start)} is cancelled."]

  $name_free_times:
    description: Read the free times from GoHighLevel.
    internal: true
    kind: lookup
    timezone: "{answers.timezone}"
    parameters:
      day: date
      days: {type: integer, default: 1}
    http:
      connection: $name
      url: "/calendars/{answers.calendar}/free-slots"
      headers: *calendars
      query:
        startDate: "{epoch_ms(day)}"
        endDate: "{epoch_ms(plus_days(day, days)) - 1}"
        timezone: "{answers.timezone}"
      # Beside the days there are other keys, such as traceId.
      pick: >-
        {times: values(@)[].slots[],
        first_day: sort_by(values(@)[?slots].slots, &[0]) | [0] || `[]`}

  $name_own_bookings:
    description: Read the coming appointments of the contact whose number the caller rings from.
    internal: true
    kind: lookup
    timezone: "{answers.timezone}"
    steps:
      - if: not caller or not caller.startswith('+')
        fail: The caller's number is not known, so their bookings cannot be found. Offer to take a message.
      - id: known
        tool: $name_find_contact
        with: {phone: "{caller}"}
      - id: found
        if: known.contacts
        http:
          connection: $name
          url: "/contacts/{known.contacts[0].id}/appointments"
          query: {}
          success_when: type(events) == 'array'
          pick: >-
            events[?!contains(['cancelled', 'invalid'], appointmentStatus || status)]
            .{id: id, calendar: calendarId, start: startTime, end: endTime}
    reply:
      bookings: "{where(where(found or [], 'calendar', answers.calendar), 'start', '>', now)}"

  $name_find_contact:
    description: Find the contact with a phone number.
    internal: true
    kind: lookup
    parameters: {phone: phone}
    steps:
      - id: found
        http:
          connection: $name
          url: /contacts/search/duplicate
          query: {locationId: "{answers.location}", number: "{phone}"}
          pick: "[contact][?id].{id: id, phones: [phone, additionalPhones[].phone]}"
    reply: {contacts: "{where(found, 'phones', phone)}"}

  $name_add_contact:
    description: Add a contact, unless there is one with this phone number.
    internal: true
    idempotent: true
    parameters: {phone: phone, name: string}
    http:
      connection: $name
      url: /contacts/upsert
      body: {locationId: "{answers.location}", phone: "{phone}", name: "{name}"}
      pick: "{id: contact.id}"
