# A Zap calls each new lead, then writes the outcome back with this tool. See docs/recipes.md.
# Needs TOOL_SECRET_CRM_URL and TOOL_SECRET_CRM_KEY.
tools:
  record_call_outcome:
    description: Write a call's outcome to its lead in the CRM.
    idempotent: true  # Setting the same values again does no harm, so it may be retried.
    parameters:
      lead_id: {description: The lead's id in the CRM.}
      outcome: {choices: [completed, voicemail, no_answer, busy, failed, unknown]}
      summary: {required: false}
      interested: {type: boolean, required: false}
    http:
      method: PATCH
      url: "{secrets.CRM_URL}/leads/{lead_id}"
      headers: {Authorization: "Bearer {secrets.CRM_KEY}"}
      body:
        properties:
          last_call_outcome: "{outcome}"
          last_call_summary: "{summary}"
          interested: "{interested}"
      errors: {404: There is no lead with that id.}
