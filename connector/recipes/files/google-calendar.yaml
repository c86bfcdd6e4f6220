recipe:
  service: Google Calendar
  title: Book, move and cancel
  summary: Callers book the free times within your opening hours, and move or cancel their own.
  name: appointments
  before:
    - In Google Cloud, switch on the Google Calendar API, add a service account, and download a JSON key for it.
    - Share the calendar with the service account's email address, and let it make changes to events.
  questions:
    key: {label: Key file, type: secret_file, help: The whole text of the JSON file.}
    calendar: {label: Calendar ID, help: It is in the calendar's settings., example: desk@example.com}
    hours: {label: Opening hours, default: Mon-Fri 9am-5pm, help: "Such as Mon-Fri 9am-noon, 1pm-5pm; Sat 9am-noon."}
    minutes: {label: Minutes for each appointment, type: integer, default: "30"}
    timezone: {label: Time zone, type: timezone}
    address: {label: API address, type: url, default: "https://www.googleapis.com", advanced: true}
  next:
    - Open the calendar `$name`, to see its week and to set holidays and gaps between appointments.
    - Give your agent `$name_find_slots`, `$name_book`, `$name_my_bookings`, `$name_move` and `$name_cancel`.
  limits:
    - A caller reaches the bookings under the number that they ring from, or one whose code they give.
    - An all-day event blocks its day only if it is marked busy. No invitation is sent.
  checked:
    - Tests check the requests and replies against Google's discovery document.
  inferred:
    - The service account's request for a token, and Google's answer to a repeated booking.

connections:
  $name:
    url: "{answers.address}/calendar/v3"
    auth:
      type: oauth2
      grant: service_account
      key: "{answers.key}"
      scopes: ["https://www.googleapis.com/auth/calendar.events"]

calendars:
  $name:
    provider: google
    connection: $name
    calendar: "{answers.calendar}"
    hours: "{answers.hours}"
    minutes: "{answers.minutes}"
    timezone: "{answers.timezone}"
