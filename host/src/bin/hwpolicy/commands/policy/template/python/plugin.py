from hwpolicy_sdk import Admit, Machine, Policy, Settings, Test, Withheld, export


@export
class Reserve(Policy, Admit):
    """Keeps one model for the tests that are labelled `large`."""

    def configure(self, settings: Settings) -> None:
        self.model = settings.word("model") or "H100"

    def admit(self, machine: Machine, test: Test) -> list[Withheld]:
        if test.has_label("large"):
            return []
        return [
            device.withhold("kept for large tests")
            for device in machine.visible()
            if device.has(self.model)
        ]
