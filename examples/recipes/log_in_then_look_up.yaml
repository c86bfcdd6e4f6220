# The caller logs in, and only then can the agent read their account. See docs/recipes.md.
# Needs TOOL_SECRET_ACCOUNTS_URL.
tools:
  log_in:
    description: Check the caller's account number and PIN.
    parameters:
      account: {description: The account number.}
      pin: {sensitive: true, pattern: '\d{4}', description: The four-digit PIN.}
    http:
      url: "{secrets.ACCOUNTS_URL}/sessions"
      pick: "{name: customer.first_name}"
      errors: {401: That account number and PIN do not match.}
    remember: {session_token: access_token}
    post_call_prompt:
      success: Greet the caller by name. Never say the PIN.
      failure: Ask for the account number and PIN once more, then offer a call back.

  account_balance:
    description: Get the balance of the caller's account.
    kind: lookup
    prerequisites: [log_in]
    http:
      url: "{secrets.ACCOUNTS_URL}/me/balance"
      headers: {Authorization: "Bearer {session_token}"}
      pick: "{dollars: amount, due: due_date}"
    progress_messages:
      success:
        - text: "Your balance is {result.dollars} dollars, due {spoken(result.due)}."
