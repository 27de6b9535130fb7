"""The API as tests call it, in process or over HTTP."""

PASSWORD = "a long test password"
FAILURE = {"brief": {"task": "Sync the ledger"}, "error": "401 Unauthorized: the API key was revoked"}


class Calls:
    """The most common API calls, for any subclass with `get` and `post`."""

    def escalate(self, **report):
        response = self.post("/escalations", FAILURE | report)
        assert response.status_code in (200, 201), response.text
        return response.json()

    def attempt(self, task_id="task", brief="Sync the ledger", **report):
        response = self.post("/attempts", {"task_id": task_id, "brief": brief, **report})
        assert response.status_code == 201, response.text
        return response.json()

    def decide(self, escalation, action="resubmit", **decision):
        response = self.post(f"/escalations/{escalation['id']}/decision", {"action": action, **decision})
        assert response.status_code == 201, response.text
        return response.json()

    def read(self, escalation):
        response = self.get(f"/escalations/{escalation['id']}")
        assert response.status_code == 200, response.text
        return response.json()

    def poll(self, escalation, wait=0):
        response = self.get(f"/escalations/{escalation['id']}/decision", wait=wait)
        assert response.status_code == 200, response.text
        return response.json()

    def listed(self, **filters):
        response = self.get("/escalations", **filters)
        assert response.status_code == 200, response.text
        return response.json()["items"]
