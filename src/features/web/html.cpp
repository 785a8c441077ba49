#include "features/web/html.h"

#include <gumbo.h>

#include "base/undo.h"
#include "net/url.h"

namespace paddock {
namespace {

bool is_among(std::string_view tag, std::string_view spaced) {
  return !tag.empty() && spaced.find(" " + std::string(tag) + " ") != std::string_view::npos;
}

std::string attribute(const GumboElement& element, const char* name) {
  const GumboAttribute* found = ::gumbo_get_attribute(&element.attributes, name);
  return found != nullptr ? found->value : "";
}

class Writer {
 public:
  explicit Writer(const std::string& url) : base_(Url::parse(url).value_or(Url{})) {}

  // Whether its content is to be read.
  bool open(const GumboElement& element) {
    const std::string_view tag = ::gumbo_normalized_tagname(element.tag);
    if (tag == "title" && page_.title.empty() && element.children.length == 1) {
      const auto* child = static_cast<const GumboNode*>(element.children.data[0]);
      if (child->type == GUMBO_NODE_TEXT) page_.title = one_line(trim(child->v.text.text), 300);
    }
    if (is_among(tag, " title script style noscript svg iframe nav select ") ||
        ::gumbo_get_attribute(&element.attributes, "hidden") != nullptr)
      return false;
    break_at(tag);
    if (tag.size() == 2 && tag[0] == 'h' && tag[1] <= '6')
      page_.text += std::string(tag[1] - '0', '#') + " ";
    if (tag == "li") page_.text += "- ";
    if (tag == "td" || tag == "th") add(page_.text.ends_with('\n') ? "" : " | ");
    if (tag == "img") add(attribute(element, "alt"));
    if (tag == "pre" && verbatim_++ == 0) page_.text += "```\n";
    if (!link_of(element).empty()) page_.text += "[";
    return true;
  }

  void close(const GumboElement& element) {
    const std::string_view tag = ::gumbo_normalized_tagname(element.tag);
    if (const std::string link = link_of(element); !link.empty()) {
      if (page_.text.ends_with('[')) {
        page_.text.pop_back();
      } else {
        page_.text += "](" + link + ")";
      }
    }
    if (tag == "pre" && --verbatim_ == 0)
      page_.text += page_.text.ends_with('\n') ? "```" : "\n```";
    break_at(tag);
  }

  void add(std::string_view words) {
    std::string& text = page_.text;
    for (const char c : words) {
      if (verbatim_ > 0 || std::string_view(" \t\r\n\f").find(c) == std::string_view::npos) {
        text += c;
      } else if (!text.empty() &&
                 std::string_view(" \n[").find(text.back()) == std::string_view::npos) {
        text += ' ';
      }
    }
  }

  [[nodiscard]] Readable finish() const { return {page_.title, std::string(trim(page_.text))}; }

 private:
  void break_at(std::string_view tag) {
    std::string& text = page_.text;
    const bool paragraph = is_among(tag, " p h1 h2 h3 h4 h5 h6 pre table ul ol dl blockquote hr ");
    if (!paragraph && !is_among(tag,
                                " br div li tr dt dd section article header footer main aside form "
                                "figure figcaption summary "))
      return;
    if (text.ends_with("\n- ") || text.ends_with('[')) return;
    while (verbatim_ == 0 && text.ends_with(' ')) text.pop_back();
    while (!text.ends_with(paragraph ? "\n\n" : "\n")) text += '\n';
  }

  [[nodiscard]] std::string link_of(const GumboElement& element) const {
    const std::string target =
        element.tag == GUMBO_TAG_A && verbatim_ == 0 ? attribute(element, "href") : "";
    if (target.empty() || target.starts_with('#')) return "";
    const auto url = base_.resolve(target);
    return url ? url->text() : "";
  }

  Url base_;
  Readable page_;
  int verbatim_ = 0;
};

}  // namespace

Readable html_to_text(const std::string& html, const std::string& url) {
  GumboOptions options = kGumboDefaultOptions;
  options.max_errors = 0;
  GumboOutput* parsed = ::gumbo_parse_with_options(&options, html.data(), html.size());
  const Undo destroy([&] { ::gumbo_destroy_output(&options, parsed); });

  Writer writer(url);
  // Each node comes up twice: the second time to be closed.
  std::vector<std::pair<const GumboNode*, bool>> pending{{parsed->root, false}};
  while (!pending.empty()) {
    const auto [node, closing] = pending.back();
    pending.pop_back();
    if (closing) {
      writer.close(node->v.element);
    } else if (node->type == GUMBO_NODE_TEXT || node->type == GUMBO_NODE_WHITESPACE) {
      writer.add(node->v.text.text);
    } else if (node->type == GUMBO_NODE_ELEMENT && writer.open(node->v.element)) {
      pending.emplace_back(node, true);
      const GumboVector& children = node->v.element.children;
      for (auto index = children.length; index > 0; --index)
        pending.emplace_back(static_cast<const GumboNode*>(children.data[index - 1]), false);
    }
  }
  return writer.finish();
}

}  // namespace paddock
