import { Empty } from "../ui/Query";

export function MessagesPanel() {
  return <Empty title="MessagesPanel" />;
}
