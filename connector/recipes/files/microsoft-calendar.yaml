recipe:
  service: Microsoft 365
  title: Book, move and cancel
  summary: Callers book the free times of an Outlook calendar, and move or cancel their own.
  name: appointments
  before:
    - In Microsoft Entra, register an app, and make a client secret for it. Note when that expires.
    - Give it the application permission `Calendars.ReadWrite`, with an administrator's consent. That reaches every mailbox unless you restrict it.
  questions:
    tenant: {label: Directory (tenant) ID, example: example.onmicrosoft.com, pattern: '\w[\w.-]*'}
    client_id: {label: Application (client) ID}
    client_secret: {label: Client secret, type: secret, help: "Its value, not its ID."}
    calendar: {label: Mailbox, help: The address that it signs in with., example: desk@example.com}
    hours: {label: Opening hours, default: Mon-Fri 9am-5pm, help: "Such as Mon-Fri 9am-noon, 1pm-5pm; Sat 9am-noon."}
    minutes: {label: Minutes for each appointment, type: integer, default: "30"}
    timezone: {label: Time zone, type: timezone}
    address: {label: API address, type: url, default: "https://graph.microsoft.com", advanced: true}
    login: {label: Sign-in address, type: url, default: "https://login.microsoftonline.com", advanced: true}
  next:
    - Open the calendar `$name`, to see its week and to set holidays and gaps between appointments.
    - Give your agent `$name_find_slots`, `$name_book`, `$name_my_bookings`, `$name_move` and `$name_cancel`.
  limits:
    - A caller reaches the bookings under the number that they ring from, or one whose code they give.
    - An all-day event blocks its day only if it is marked busy. No invitation is sent.
  checked:
    - Tests check the events' fields against Microsoft's type definitions.
  inferred:
    - The request for a token, and Microsoft's answer to a repeated booking.

connections:
  $name:
    url: "{answers.address}/v1.0"
    auth:
      type: oauth2
      grant: client_credentials
      token_url: "{answers.login}/{answers.tenant}/oauth2/v2.0/token"
      client_id: "{answers.client_id}"
      client_secret: "{answers.client_secret}"
      scopes: ["{answers.address}/.default"]

calendars:
  $name:
    provider: microsoft
    connection: $name
    calendar: "{answers.calendar}"
    hours: "{answers.hours}"
    minutes: "{answers.minutes}"
    timezone: "{answers.timezone}"
