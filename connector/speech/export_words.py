"""What an export tells the model where a platform has no field for it. Import reads it back."""

from connector.model import Reaction

CONFIRMED = (
    "Leave this out at first. Set it to true only after this tool has asked for confirmation "
    "and the caller has agreed."
)
# A platform applies an exported prompt after every reply, whatever the reply says.
PROMPT_CONDITION = (
    "The next instruction applies only once this tool has succeeded or failed, and not when its "
    "reply asks for something first, refuses to run, is still in progress or is unconfirmed:"
)
PROGRESS_MESSAGE = "One short sentence that tells the caller what you are doing right now."
REACTION_WORDS = {
    Reaction.LISTENS: "If it works, say nothing more and let the caller speak.",
    Reaction.SPEAKS_ONCE: "If it works and you spoke just before calling it, say nothing more.",
}
DYNAMIC_BEFORE = "As you call it, tell the caller in one short sentence what you are doing."
WRITTEN_BEFORE = "As you call it, unless you have just told the caller so, say"
FILL_IN = ", filling in the brackets"
OBJECT_AS_TEXT = "A JSON object, written as text."
STATUS_DESCRIPTION = "Get the result of an earlier request that was still in progress."
RULE_LABELS = {
    "enum": "One of",
    "format": "Format",
    "pattern": "Pattern",
    "minimum": "Minimum",
    "maximum": "Maximum",
    "minLength": "Fewest characters",
    "maxLength": "Most characters",
    "minItems": "Fewest items",
    "maxItems": "Most items",
    "default": "Default",
}
